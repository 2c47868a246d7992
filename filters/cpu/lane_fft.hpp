// A complex Fourier transform of one signal in each lane of a vector. Transforms come by the thousand, and this way
// they need no shuffles and any instruction set is used in full, which no permissively licensed library offers.
#pragma once

#include <complex>
#include <vector>

#include "filters/cpu/vectors.hpp"
#include "hst/index.hpp"

namespace hst::cpu {

// One sample of each signal.
template <int lanes>
struct Samples {
  using Floats = typename Vectors<lanes>::Floats;
  Floats re, im;

  static Samples load(const float* signals, Index number) {
    const float* at = signals + number * 2 * lanes;
    return {Vectors<lanes>::load(at), Vectors<lanes>::load(at + lanes)};
  }
  void store(float* signals, Index number) const {
    float* at = signals + number * 2 * lanes;
    Vectors<lanes>::store(at, re);
    Vectors<lanes>::store(at + lanes, im);
  }

  Samples operator+(const Samples& other) const { return {re + other.re, im + other.im}; }
  Samples operator-(const Samples& other) const { return {re - other.re, im - other.im}; }
  Samples operator*(float factor) const { return {re * factor, im * factor}; }
  Samples operator*(std::complex<float> factor) const {
    return {re * factor.real() - im * factor.imag(), re * factor.imag() + im * factor.real()};
  }
  Samples times_minus_i() const { return {im, -re}; }
  Samples conjugate() const { return {re, -im}; }
};

// Decimation in frequency, in place. The results come out in another order, which the caller undoes as it stores them.
class LaneFft {
 public:
  explicit LaneFft(Index length);

  Index length() const { return length_; }
  // How many samples a transform uses, counting its scratch space behind the signals. There is at least one of that.
  Index room() const { return length_ + largest_radix_; }
  // Where each result lies after run(). The inverse transform is the forward one read backwards.
  std::vector<Index> places(bool inverse) const;

  template <int lanes>
  void run(float* signals) const {
    // The short passes are done a block at a time, which then stays in the first-level cache.
    constexpr Index block_bytes = 16 * kib;
    auto pass = passes_.begin();
    for (; pass != passes_.end() && pass->span * bytes_of < Samples < lanes >>> block_bytes; ++pass)
      run_pass<lanes>(*pass, signals, {0, length_});
    if (pass == passes_.end()) return;
    for (Index first = 0; first < length_; first += pass->span)
      for (auto later = pass; later != passes_.end(); ++later)
        run_pass<lanes>(*later, signals, {first, first + pass->span});
  }

 private:
  using Factor = std::complex<float>;

  // Turns each run of `span` samples into `radix` shorter problems.
  struct Pass {
    Index radix, span;
    std::vector<Factor> roots;     // Of unity, `radix` of them.
    std::vector<Factor> twiddles;  // [butterfly][output - 1]
  };

  template <int lanes>
  void run_pass(const Pass& pass, float* signals, Range samples) const {
    if (pass.radix == 4) return small_butterflies<lanes, 4>(pass, signals, samples);
    if (pass.radix == 2) return small_butterflies<lanes, 2>(pass, signals, samples);
    if (pass.radix == 3) return small_butterflies<lanes, 3>(pass, signals, samples);
    if (pass.radix == 5) return small_butterflies<lanes, 5>(pass, signals, samples);
    any_butterflies<lanes>(pass, signals, samples);
  }

  template <int lanes, int radix>
  static void small_butterflies(const Pass& pass, float* signals, Range samples) {
    const Index step = pass.span / radix;
    for (Index first = samples.begin; first < samples.end; first += radix * step) {
      const Factor* twiddles = pass.twiddles.data();
      for (Index at = first; at < first + step; ++at, twiddles += radix - 1) {
        Samples<lanes> values[radix];
#pragma GCC unroll 5
        for (int i = 0; i < radix; ++i) values[i] = Samples<lanes>::load(signals, at + i * step);
        butterfly(values);
        values[0].store(signals, at);
#pragma GCC unroll 5
        for (int i = 1; i < radix; ++i)
          (at == first ? values[i] : values[i] * twiddles[i - 1]).store(signals, at + i * step);
      }
    }
  }

  template <class T>
  static void butterfly(T (&x)[2]) {
    const T sum = x[0] + x[1];
    x[1] = x[0] - x[1];
    x[0] = sum;
  }
  template <class T>
  static void butterfly(T (&x)[3]) {
    constexpr float sin_120 = 0.8660254037844386F;
    const T sum = x[1] + x[2], even = x[0] - sum * 0.5F, odd = (x[1] - x[2]).times_minus_i() * sin_120;
    x[0] = x[0] + sum;
    x[1] = even + odd;
    x[2] = even - odd;
  }
  template <class T>
  static void butterfly(T (&x)[4]) {
    const T sum_02 = x[0] + x[2], sum_13 = x[1] + x[3], even = x[0] - x[2], odd = (x[1] - x[3]).times_minus_i();
    x[0] = sum_02 + sum_13;
    x[1] = even + odd;
    x[2] = sum_02 - sum_13;
    x[3] = even - odd;
  }
  template <class T>
  static void butterfly(T (&x)[5]) {
    constexpr float cos_72 = 0.30901699437494745F, sin_72 = 0.9510565162951535F;
    constexpr float cos_144 = -0.8090169943749475F, sin_144 = 0.5877852522924731F;
    const T sum_14 = x[1] + x[4], sum_23 = x[2] + x[3];
    const T gap_14 = (x[1] - x[4]).times_minus_i(), gap_23 = (x[2] - x[3]).times_minus_i();
    const T even_1 = x[0] + sum_14 * cos_72 + sum_23 * cos_144, odd_1 = gap_14 * sin_72 + gap_23 * sin_144;
    const T even_2 = x[0] + sum_14 * cos_144 + sum_23 * cos_72, odd_2 = gap_14 * sin_144 - gap_23 * sin_72;
    x[0] = x[0] + sum_14 + sum_23;
    x[1] = even_1 + odd_1;
    x[2] = even_2 + odd_2;
    x[3] = even_2 - odd_2;
    x[4] = even_1 - odd_1;
  }

  // By the definition. Only rows without padding have such a prime factor.
  template <int lanes>
  void any_butterflies(const Pass& pass, float* signals, Range samples) const {
    using S = Samples<lanes>;
    const Index radix = pass.radix, step = pass.span / radix;
    for (Index first = samples.begin; first < samples.end; first += pass.span)
      for (Index j = 0; j < step; ++j) {
        for (Index i = 0; i < radix; ++i) S::load(signals, first + j + i * step).store(signals, length_ + i);
        for (Index k = 0; k < radix; ++k) {
          S sum{};
          for (Index i = 0; i < radix; ++i) sum = sum + S::load(signals, length_ + i) * pass.roots[i * k % radix];
          (k == 0 ? sum : sum * pass.twiddles[j * (radix - 1) + k - 1]).store(signals, first + j + k * step);
        }
      }
  }

  Index length_, largest_radix_ = 1;
  std::vector<Pass> passes_;
};

// exp(-2 pi i tasks / of)
std::complex<float> root_of_unity(Index tasks, Index of);

}  // namespace hst::cpu
