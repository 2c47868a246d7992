// Fourier transforms through KissFFT, one row or a few columns a turn.
#include "filters/fft.hpp"

#include <kiss_fft.h>
#include <kiss_fftr.h>

#include <algorithm>
#include <vector>

#include "filters/cpu/operations.hpp"

namespace hst::cpu {
namespace {

struct Free {
  void operator()(void* plan) const noexcept { kiss_fft_free(plan); }
};

template <class State>
std::unique_ptr<State, Free> owned(State* plan) {
  if (plan == nullptr) throw std::bad_alloc();
  return std::unique_ptr<State, Free>(plan);
}

// Columns are taken a cache line at a time.
constexpr Index columns_a_turn = 8;

// One direction, for one thread: a real plan holds scratch space of its own.
class Transformer {
 public:
  Transformer(const FftShape& shape, bool inverse)
      : shape_(shape), inverse_(inverse), scratch_(std::max(shape.length, (columns_a_turn + 1) * shape.height)) {
    const int direction = inverse ? 1 : 0;
    if (shape.real)
      real_ = owned(kiss_fftr_alloc(narrow<int>(shape.length), direction, nullptr, nullptr));
    else
      across_ = owned(kiss_fft_alloc(narrow<int>(shape.length), direction, nullptr, nullptr));
    if (shape.height > 1) down_ = owned(kiss_fft_alloc(narrow<int>(shape.height), direction, nullptr, nullptr));
  }

  void row(float* samples) {
    auto* copy = reinterpret_cast<float*>(scratch_.data());
    auto* complex = reinterpret_cast<kiss_fft_cpx*>(samples);
    std::copy_n(samples, shape_.row_floats(), copy);
    if (!shape_.real) return kiss_fft(across_.get(), scratch_.data(), complex);
    if (inverse_) return kiss_fftri(real_.get(), scratch_.data(), samples);
    kiss_fftr(real_.get(), copy, complex);
  }

  void columns(float* image, Range some) {
    auto* first = reinterpret_cast<kiss_fft_cpx*>(image) + some.begin;
    const Index height = shape_.height;
    // Column j waits in slot j + 1 of the scratch, and its transform lands in slot j.
    for (Index i = 0; i < height; ++i)
      for (Index j = 0; j < some.size(); ++j) scratch_[(j + 1) * height + i] = first[i * shape_.length + j];
    for (Index j = 0; j < some.size(); ++j) kiss_fft(down_.get(), &scratch_[(j + 1) * height], &scratch_[j * height]);
    for (Index i = 0; i < height; ++i)
      for (Index j = 0; j < some.size(); ++j) first[i * shape_.length + j] = scratch_[j * height + i];
  }

 private:
  FftShape shape_;
  bool inverse_;
  std::vector<kiss_fft_cpx> scratch_;
  std::unique_ptr<kiss_fft_state, Free> across_, down_;
  std::unique_ptr<kiss_fftr_state, Free> real_;
};

class KissFft final : public Fft {
 public:
  KissFft(Queue& queue, const FftShape& shape) : queue_(queue), shape_(shape) {
    for (int thread = 0; thread < queue.threads.size(); ++thread) {
      forward_.emplace_back(shape, false);
      inverse_.emplace_back(shape, true);
    }
  }

  void forward(float* signals) override { run(forward_, signals); }
  void inverse(float* signals) override { run(inverse_, signals); }

 private:
  void run(std::vector<Transformer>& transformers, float* signals) {
    queue_.threads.for_each(shape_.count * shape_.height, [&](Index row, int thread) {
      transformers[thread].row(signals + row * shape_.row_floats());
    });
    if (shape_.height == 1) return;
    const Index turns = ceil_div(shape_.length, columns_a_turn);
    queue_.threads.for_each(shape_.count * turns, [&](Index turn, int thread) {
      transformers[thread].columns(signals + turn / turns * shape_.height * shape_.row_floats(),
                                   Range{0, shape_.length}.piece(turn % turns, columns_a_turn));
    });
  }

  Queue& queue_;
  FftShape shape_;
  std::vector<Transformer> forward_, inverse_;
};

}  // namespace

std::unique_ptr<Fft> plan_fft(Queue& queue, const FftShape& shape) { return std::make_unique<KissFft>(queue, shape); }

}  // namespace hst::cpu
