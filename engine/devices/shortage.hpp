// Refusing work that does not fit the budgets.
#pragma once

#include <functional>
#include <string_view>

#include "filters/device/machine.hpp"

namespace hst {

// One step does not fit. A later one may need more, and buffers that are a share of a budget grow with it.
class Shortage : public Error {
 public:
  Shortage(const std::string& message, const Footprint& needed) : Error(message), needed_(needed) {}
  const Footprint& needed() const { return needed_; }  // With what was taken before.

 private:
  Footprint needed_;
};

// Throws a Shortage unless `used` fits. `work` is the subject of the message.
void require_room(const Machine& machine, const Footprint& used, std::string_view work);

// Calls `plan`. If that meets a Shortage, it refuses, and names budgets with which `plan` meets none.
// `other_way` says how to need less, or is empty.
void check_budgets(const Machine& machine, std::string_view work, std::string_view other_way,
                   const std::function<void(const Machine&)>& plan);

}  // namespace hst
