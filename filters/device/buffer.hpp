#pragma once

#include <functional>
#include <memory>

#include "hst/error.hpp"
#include "hst/view.hpp"

namespace hst {

// Memory that a back end allocated. It may outlive the back end.
class Buffer {
 public:
  using Release = std::function<void(void*)>;

  Buffer() = default;
  Buffer(void* data, Index bytes, Release release) : data_(data, std::move(release)), bytes_(bytes) {}

  Index bytes() const { return data_ ? bytes_ : 0; }

  template <class T>
  T* as() const {
    return static_cast<T*>(data_.get());
  }

  // The check turns a wrong plan into an error, where it would overwrite other memory.
  template <class T>
  View<T> view(const Shape& shape) const {
    if (shape.size() * bytes_of < T >> bytes())
      throw Error(concat("internal error: a buffer of ", bytes(), " bytes must hold ", shape.size() * bytes_of<T>));
    return dense_view(as<T>(), shape);
  }

 private:
  std::unique_ptr<void, Release> data_;
  Index bytes_ = 0;
};

}  // namespace hst
