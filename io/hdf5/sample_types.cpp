#include "io/hdf5/sample_types.hpp"

namespace hst::h5 {

Handle native_type(SampleType type, std::string_view what) {
  const hid_t natives[] = {H5T_NATIVE_UINT8,  H5T_NATIVE_INT8,  H5T_NATIVE_UINT16, H5T_NATIVE_INT16,
                           H5T_NATIVE_UINT32, H5T_NATIVE_INT32, H5T_NATIVE_UINT64, H5T_NATIVE_INT64,
                           H5T_NATIVE_FLOAT,  H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
  Handle copy(H5Tcopy(natives[static_cast<int>(type)]), what);
  if (type == SampleType::float16) {
    check(H5Tset_fields(copy.get(), 15, 10, 5, 0, 10), what);
    check(H5Tset_size(copy.get(), 2), what);
    check(H5Tset_ebias(copy.get(), 15), what);
  }
  return copy;
}

}  // namespace hst::h5
