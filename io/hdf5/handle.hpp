// Ownership and error checks for the HDF5 C library.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace hst::h5 {

// Hold one around every use of HDF5. Not every build of it is thread-safe, and this also keeps it from printing its
// error stack on this thread. Locks nest.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  std::lock_guard<std::recursive_mutex> guard_;
  H5E_auto2_t printer_ = nullptr;  // The host program's, put back afterwards.
  void* printer_data_ = nullptr;
};

// The deepest cause on this thread's error stack, in plain words where HDF5 has them. It clears the stack.
std::string last_error();

// Throws an Error that reads "<what>: <cause>".
[[noreturn]] void fail(std::string_view what);

template <class Status>
Status check(Status status, std::string_view what) {
  if (status < 0) fail(what);
  return status;
}

// Owns an identifier of any kind.
class Handle {
 public:
  Handle() = default;
  // Throws if `id` is HDF5's failure value.
  Handle(hid_t id, std::string_view what) : id_(check(id, what)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  hid_t get() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }

  // For what was written: a full disk shows only here.
  void close(std::string_view what);

 private:
  hid_t id_ = H5I_INVALID_HID;
};

}  // namespace hst::h5
