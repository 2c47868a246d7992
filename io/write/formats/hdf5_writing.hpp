// Small HDF5 objects for new files.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/hdf5/sample_types.hpp"

namespace hst::h5 {

// Every failure reads "cannot write <name>: <cause>". It holds the library's lock as long as it lives.
class Writer {
 public:
  explicit Writer(const std::string& name) : what_("cannot write " + name) {}

  Handle own(hid_t id) const { return {id, what_}; }
  void check(herr_t status) const { h5::check(status, what_); }
  void close(Handle& file) const { file.close(what_); }

  Handle file(const std::string& path) const;
  Handle group(const Handle& parent, const char* name, const std::string& nx_class) const;
  Handle type(SampleType type) const { return native_type(type, what_); }
  // No sizes give a scalar.
  Handle space(const std::vector<hsize_t>& sizes) const;

  Handle dataset(const Handle& parent, const char* name, const std::string& text) const;
  Handle dataset(const Handle& parent, const char* name, Index number) const;
  Handle dataset(const Handle& parent, const char* name, double number) const;
  Handle dataset(const Handle& parent, const char* name, const std::vector<Index>& numbers) const;
  Handle dataset(const Handle& parent, const char* name, const std::vector<double>& numbers) const;

  void attribute(const Handle& object, const char* name, const std::string& text) const;
  void attribute(const Handle& object, const char* name, const std::vector<const char*>& texts) const;
  void attribute(const Handle& object, const char* name, Index number) const;
  void attribute(const Handle& object, const char* name, double number) const;
  void attribute(const Handle& object, const char* name, const std::vector<double>& numbers) const;

 private:
  struct Values {
    Handle type;
    std::vector<hsize_t> sizes;
    const void* data;
  };

  Handle text_type() const;
  Handle add_dataset(const Handle& parent, const char* name, const Values& values) const;
  void add_attribute(const Handle& object, const char* name, const Values& values) const;

  Lock lock_;
  std::string what_;
};

}  // namespace hst::h5
