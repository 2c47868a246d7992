// One complex Fourier transform at a time, on the host.
#pragma once

#include <complex>
#include <memory>

#include "hst/index.hpp"

namespace hst {

// For float and double. Neither direction scales. It serves one thread, and the output must not be the input.
template <class T>
class HostFft {
 public:
  explicit HostFft(Index length);
  ~HostFft();

  void forward(const std::complex<T>* in, std::complex<T>* out);
  void inverse(const std::complex<T>* in, std::complex<T>* out);

 private:
  struct Plans;

  Index length_;
  std::unique_ptr<Plans> plans_;
};

}  // namespace hst
