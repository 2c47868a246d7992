// Batches of Fourier transforms: rows or columns are dealt into the lanes of vectors, transformed there and put back.
#include "filters/device/fft.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "filters/cpu/lane_fft.hpp"
#include "filters/cpu/operations.hpp"

namespace hst::cpu {
namespace {

constexpr Index signals_a_task = 16;  // The most lanes.

// Float number f of each row becomes vector number f. Lanes without a row repeat the last.
template <int lanes>
void deal_rows(View<const float> rows, float* signals) {
  using V = Vectors<lanes>;
  for (Index first = 0; first < rows.shape.columns; first += lanes) {
    const Index count = std::min<Index>(lanes, rows.shape.columns - first);
    typename V::Floats block[lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i)
      block[i] = V::load_first(rows.row(0, std::min<Index>(i, rows.shape.rows - 1)) + first, count);
    V::transpose(block);
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i)
      if (i < count) V::store(signals + (first + i) * lanes, block[i]);
  }
}

template <int lanes>
void collect_rows(const float* signals, const std::vector<Index>& places, View<float> rows) {
  using V = Vectors<lanes>;
  for (Index first = 0; first < rows.shape.columns; first += lanes) {
    const Index count = std::min<Index>(lanes, rows.shape.columns - first);
    typename V::Floats block[lanes];
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i)
      block[i] = V::load(signals + (2 * places[(first + std::min<Index>(i, count - 1)) / 2] + i % 2) * lanes);
    V::transpose(block);
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i)
      if (i < rows.shape.rows) V::store_first(rows.row(0, i) + first, block[i], count);
  }
}

// Up to `lanes` complex columns.
template <int lanes>
void transform_columns(const LaneFft& fft, const std::vector<Index>& places, View<float> columns, float* signals) {
  using V = Vectors<lanes>;
  const Index left = std::min<Index>(columns.shape.columns, lanes), right = columns.shape.columns - left;
  for (Index i = 0; i < fft.length(); ++i) {
    const float* row = columns.row(0, i);
    const auto [re, im] = V::unzip(V::load_first(row, left), V::load_first(row + left, right));
    Samples<lanes>{re, im}.store(signals, i);
  }
  fft.run<lanes>(signals);
  for (Index i = 0; i < fft.length(); ++i) {
    const auto samples = Samples<lanes>::load(signals, places[i]);
    const auto [low, high] = V::zip(samples.re, samples.im);
    V::store_first(columns.row(0, i), low, left);
    V::store_first(columns.row(0, i) + left, high, right);
  }
}

// A real signal is transformed as a complex one of half the length. This goes between that spectrum and its own.
template <int lanes>
void untangle(float* signals, const std::vector<Index>& places, const std::vector<std::complex<float>>& factors,
              bool inverse) {
  const Index half = std::ssize(places) - 1;
  const float scale = inverse ? 1 : 0.5F;
  for (Index k = 0; k <= half / 2; ++k) {
    const auto low = Samples<lanes>::load(signals, places[k]);
    const auto high = Samples<lanes>::load(signals, places[k == 0 && !inverse ? 0 : half - k]).conjugate();
    const auto even = (low + high) * scale, odd = (low - high) * (scale * (inverse ? conj(factors[k]) : factors[k]));
    (even + odd).store(signals, places[k]);
    (even - odd).conjugate().store(signals, places[half - k]);
  }
}

class VectorFft final : public Fft {
 public:
  VectorFft(Queue& queue, const FftShape& shape)
      : queue_(queue),
        shape_(shape),
        across_(shape.real ? shape.length / 2 : shape.length),
        down_(shape.height),
        places_across_{across_.places(false), across_.places(true)},
        places_down_{down_.places(false), down_.places(true)},
        scratch_(std::min<Index>(queue.threads.size(), std::max(row_tasks(), column_tasks())),
                 std::vector<Line>(2 * std::max(across_.room(), down_.room()))) {
    if (!shape.real) return;
    places_across_[0].push_back(across_.length());
    in_order_.resize(across_.length() + 1);
    std::iota(in_order_.begin(), in_order_.end(), 0);
    for (Index k = 0; k <= across_.length() / 2; ++k)
      untangling_.push_back(root_of_unity(k, shape.length) * std::complex<float>(0, -1));
  }

  void forward(float* signals) override { run(signals, false); }
  void inverse(float* signals) override { run(signals, true); }

 private:
  struct alignas(64) Line {
    float values[signals_a_task];
  };

  Index row_tasks() const { return ceil_div(shape_.count * shape_.height, signals_a_task); }
  Index column_tasks() const { return shape_.height > 1 ? shape_.count * ceil_div(shape_.length, signals_a_task) : 0; }

  // Calls `body(lanes, task, scratch)`. A small batch has scratch space for fewer workers than there are threads.
  template <class Body>
  void share(Index tasks, const Body& body) {
    std::atomic<Index> next = 0;
    queue_.for_each(std::min(tasks, std::ssize(scratch_)), [&](auto lanes, Index worker, int) {
      for (Index task = next++; task < tasks; task = next++)
        body(lanes, task, reinterpret_cast<float*>(scratch_[worker].data()));
    });
  }

  template <int lanes>
  void transform_rows(View<float> rows, float* signals, bool inverse) const {
    const View<float> samples = rows.columns({0, 2 * across_.length()});
    const std::vector<Index>& places = places_across_[inverse ? 1 : 0];
    deal_rows<lanes>(inverse ? rows : samples, signals);
    if (shape_.real && inverse) untangle<lanes>(signals, in_order_, untangling_, true);
    across_.run<lanes>(signals);
    if (shape_.real && !inverse) untangle<lanes>(signals, places, untangling_, false);
    collect_rows<lanes>(signals, places, inverse ? samples : rows);
  }

  void run(float* data, bool inverse) {
    const View<float> rows = dense_view(data, {1, shape_.count * shape_.height, shape_.row_floats()});
    share(row_tasks(), [&](auto lanes, Index task, float* scratch) {
      const Range mine = Range{0, rows.shape.rows}.piece(task, signals_a_task);
      for (Index group = 0; group < ceil_div(mine.size(), lanes); ++group)
        transform_rows<lanes>(rows.rows(mine.piece(group, lanes)), scratch, inverse);
    });
    const View<float> images = dense_view(data, {shape_.count, shape_.height, shape_.row_floats()});
    const Index tasks_an_image = ceil_div(shape_.length, signals_a_task);
    share(column_tasks(), [&](auto lanes, Index task, float* scratch) {
      const View<float> image = images.planes(Range{0, 1}.shifted(task / tasks_an_image));
      const Range mine = Range{0, shape_.row_floats()}.piece(task % tasks_an_image, 2 * signals_a_task);
      for (Index group = 0; group < ceil_div(mine.size(), 2 * lanes); ++group)
        transform_columns<lanes>(down_, places_down_[inverse ? 1 : 0], image.columns(mine.piece(group, 2 * lanes)),
                                 scratch);
    });
  }

  Queue& queue_;
  FftShape shape_;
  LaneFft across_, down_;
  std::vector<Index> places_across_[2], places_down_[2];  // Forward, then inverse.
  std::vector<Index> in_order_;
  std::vector<std::complex<float>> untangling_;
  std::vector<std::vector<Line>> scratch_;  // For each worker.
};

}  // namespace

std::unique_ptr<Fft> plan_fft(Queue& queue, const FftShape& shape) { return std::make_unique<VectorFft>(queue, shape); }

}  // namespace hst::cpu
