#include "io/hdf5/handle.hpp"

#include "hst/error.hpp"

namespace hst::h5 {
namespace {

// As global as the library that it guards.
std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  // After a failed H5Fclose, HDF5's exit handler crashes. It fails harmlessly if the host program started HDF5.
  [[maybe_unused]] static const herr_t no_exit_handler = H5dont_atexit();
  return mutex;
}

herr_t keep_deepest(unsigned depth, const H5E_error2_t* error, void* text) {
  if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
  return 0;
}

// A dataset is freed even if its last write fails. H5Idec_ref would then keep its identifier, and the next close of any
// file would follow it.
herr_t release(hid_t id) { return H5Iget_type(id) == H5I_DATASET ? H5Dclose(id) : H5Idec_ref(id); }

}  // namespace

Lock::Lock() : guard_(library_mutex()) {
  if (H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_) < 0 || H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) < 0)
    printer_ = nullptr;
}

Lock::~Lock() {
  if (printer_ != nullptr) H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
}

std::string last_error() {
  std::string text;
  if (H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_deepest, &text) < 0 || H5Eclear2(H5E_DEFAULT) < 0 || text.empty())
    return "HDF5 gives no reason";
  // System errors come inside a dump of HDF5's variables.
  constexpr std::string_view marker = "error message = '";
  const std::size_t found = text.find(marker);
  if (found == std::string::npos) return text;
  const std::size_t begin = found + marker.size();
  return text.substr(begin, text.find('\'', begin) - begin);
}

void fail(std::string_view what) { throw Error(concat(what, ": ", last_error())); }

Handle::~Handle() {
  if (id_ < 0) return;
  const Lock lock;
  release(id_);  // Unchecked: it may run during unwinding.
}

void Handle::close(std::string_view what) {
  const Lock lock;
  check(release(std::exchange(id_, H5I_INVALID_HID)), what);
}

}  // namespace hst::h5
