#include "filters/base/host_fft.hpp"

#include <unsupported/Eigen/FFT>

namespace hst {

template <class T>
struct HostFft<T>::Plans : Eigen::FFT<T> {
  Plans() { this->SetFlag(Eigen::FFT<T>::Unscaled); }
};

template <class T>
HostFft<T>::HostFft(Index length) : length_(length), plans_(std::make_unique<Plans>()) {}

template <class T>
HostFft<T>::~HostFft() = default;

// Eigen 3.4 cannot take a length of 1.
template <class T>
void HostFft<T>::forward(const std::complex<T>* in, std::complex<T>* out) {
  length_ == 1 ? void(*out = *in) : plans_->fwd(out, in, length_);
}

template <class T>
void HostFft<T>::inverse(const std::complex<T>* in, std::complex<T>* out) {
  length_ == 1 ? void(*out = *in) : plans_->inv(out, in, length_);
}

template class HostFft<float>;
template class HostFft<double>;

}  // namespace hst
