// What the library's calls share: the device, the caller's stream, and the checks of the caller's arrays.
#pragma once

#include <atomic>
#include <span>
#include <string_view>

#include "engine/images/relay.hpp"
#include "engine/reusing_backend.hpp"

namespace hst {

// Refuses, by its name, an array that is null, empty or cannot be laid out as its strides say.
void check_array(std::string_view name, const AnyConstView& array);
void check_shape(std::string_view name, const Shape& given, const Shape& wanted);
void check_angles(std::span<const double> angles_deg, Index projections);
// Refuses an output whose span of memory meets that of an input.
void check_apart(const AnyConstView& input, const AnyConstView& output);
// Refuses the settings that are wrong, and those that name files.
void check_settings(const Settings& settings);

// Checks an array, refuses memory that the device cannot reach, and waits until the stream is done with GPU memory.
Memory admit(const DeviceInfo& device, void* cuda_stream, std::string_view name, const AnyConstView& array);

class Workplace {
 public:
  Workplace(const Settings& settings, void* cuda_stream);

  ReusingBackend& backend() { return backend_; }
  Memory admit(std::string_view name, const AnyConstView& array) const {
    return hst::admit(backend_.device(), stream_, name, array);
  }

  // One call's hold on the workplace. A second is refused, be it from another thread or from a callback.
  class Call {
   public:
    explicit Call(Workplace& place);
    ~Call();
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

   private:
    Workplace& place_;
  };

 private:
  ReusingBackend backend_;
  void* stream_;
  std::atomic<bool> busy_ = false;
};

// Holds the workplace for one operation, with the budgets in force.
class Operation : Workplace::Call {
 public:
  Operation(Workplace& place, const Settings& given) : Call(place), settings_(place.backend().begin_run(given)) {}
  const Settings& settings() const { return settings_; }

 private:
  Settings settings_;
};

}  // namespace hst
