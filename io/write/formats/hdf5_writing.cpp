#include "io/write/formats/hdf5_writing.hpp"

namespace hst::h5 {

Handle Writer::file(const std::string& path) const {
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
  // Nobody else knows of the file yet, and not every file system has locks.
  check(H5Pset_file_locking(access.get(), false, true));
  // Samples start on a page, so that writes of whole pages need no read.
  check(H5Pset_alignment(access.get(), 64 * kib, 4 * kib));
  // The index of a compressed volume is laid out in the first format.
  check(H5Pset_libver_bounds(access.get(), H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
  // Closing then fails if something is still open, and is not put off to where nobody checks it.
  check(H5Pset_fclose_degree(access.get(), H5F_CLOSE_SEMI));
  return own(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access.get()));
}

Handle Writer::group(const Handle& parent, const char* name, const std::string& nx_class) const {
  Handle made = own(H5Gcreate2(parent.get(), name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  attribute(made, "NX_class", nx_class);
  return made;
}

Handle Writer::space(const std::vector<hsize_t>& sizes) const {
  return own(sizes.empty() ? H5Screate(H5S_SCALAR)
                           : H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

Handle Writer::dataset(const Handle& parent, const char* name, const std::string& text) const {
  const char* letters = text.c_str();
  return add_dataset(parent, name, {text_type(), {}, static_cast<const void*>(&letters)});
}

Handle Writer::dataset(const Handle& parent, const char* name, Index number) const {
  return add_dataset(parent, name, {type(SampleType::int64), {}, &number});
}

Handle Writer::dataset(const Handle& parent, const char* name, double number) const {
  return add_dataset(parent, name, {type(SampleType::float64), {}, &number});
}

Handle Writer::dataset(const Handle& parent, const char* name, const std::vector<Index>& numbers) const {
  return add_dataset(parent, name, {type(SampleType::int64), {numbers.size()}, numbers.data()});
}

Handle Writer::dataset(const Handle& parent, const char* name, const std::vector<double>& numbers) const {
  return add_dataset(parent, name, {type(SampleType::float64), {numbers.size()}, numbers.data()});
}

void Writer::attribute(const Handle& object, const char* name, const std::string& text) const {
  const char* letters = text.c_str();
  add_attribute(object, name, {text_type(), {}, static_cast<const void*>(&letters)});
}

void Writer::attribute(const Handle& object, const char* name, const std::vector<const char*>& texts) const {
  add_attribute(object, name, {text_type(), {texts.size()}, static_cast<const void*>(texts.data())});
}

void Writer::attribute(const Handle& object, const char* name, Index number) const {
  add_attribute(object, name, {type(SampleType::int64), {}, &number});
}

void Writer::attribute(const Handle& object, const char* name, double number) const {
  add_attribute(object, name, {type(SampleType::float64), {}, &number});
}

void Writer::attribute(const Handle& object, const char* name, const std::vector<double>& numbers) const {
  add_attribute(object, name, {type(SampleType::float64), {numbers.size()}, numbers.data()});
}

Handle Writer::text_type() const {
  Handle made = own(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(made.get(), H5T_VARIABLE));
  check(H5Tset_cset(made.get(), H5T_CSET_UTF8));
  return made;
}

Handle Writer::add_dataset(const Handle& parent, const char* name, const Values& values) const {
  Handle made = own(H5Dcreate2(parent.get(), name, values.type.get(), space(values.sizes).get(), H5P_DEFAULT,
                               H5P_DEFAULT, H5P_DEFAULT));
  check(H5Dwrite(made.get(), values.type.get(), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data));
  // A small dataset would else be written when its handle goes, unchecked.
  check(H5Dflush(made.get()));
  return made;
}

void Writer::add_attribute(const Handle& object, const char* name, const Values& values) const {
  const Handle made =
      own(H5Acreate2(object.get(), name, values.type.get(), space(values.sizes).get(), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(made.get(), values.type.get(), values.data));
}

}  // namespace hst::h5
