#include "tools/bench/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "filters/base/stopwatch.hpp"
#include "filters/stages/pack.hpp"

namespace hst::bench {
namespace {

constexpr Index noise_period = 4'194'301;  // A prime, so that no two rows or planes are alike.

}  // namespace

Bench::Bench(Backend& backend, int threads, std::vector<std::string> wanted, bool quick, Observer observer)
    : backend_(backend), threads_(threads), wanted_(std::move(wanted)), quick_(quick), observer_(std::move(observer)) {}

bool Bench::wants(const std::string& name) const {
  return wanted_.empty() ||
         std::any_of(wanted_.begin(), wanted_.end(), [&](const std::string& start) { return name.starts_with(start); });
}

double Bench::seconds(const std::function<void()>& work) const {
  const auto timed = [&](Index repeats) {
    observer_.throw_if_stopped();
    Stopwatch watch;
    for (Index i = 0; i < repeats; ++i) work();
    backend_.wait();
    return watch.lap() / static_cast<double>(repeats);
  };
  const double warm_up = timed(1);
  if (quick_) return warm_up;
  const auto repeats = static_cast<Index>(std::clamp(0.02 / (warm_up < 0.2 ? timed(1) : warm_up), 1.0, 1000.0));
  std::vector<double> runs(warm_up < 0.25 ? 5 : warm_up < 1 || !on_gpu() ? 3 : 1);
  std::generate(runs.begin(), runs.end(), [&] { return timed(repeats); });
  std::sort(runs.begin(), runs.end());
  return runs[runs.size() / 2];
}

double Bench::copy_bytes_a_second() {
  if (copy_rate_ > 0) return copy_rate_;
  const Shape shape{quick_ ? 1 : on_gpu() ? 256 : 64, 1024, 1024};
  const Buffer from = device_noise(backend_, shape.size()), to = backend_.allocate(from.bytes());
  copy_rate_ = 2.0 * static_cast<double>(from.bytes()) / seconds([&] {
                 if (on_gpu()) return backend_.copy({to.as<void>(), from.as<void>(), from.bytes()});
                 backend_.map({CopyValues{to.view<float>(shape), from.view<float>(shape)}});  // On all threads.
               });
  return copy_rate_;
}

void Bench::record(const Result& result) {
  results_.push_back(result);
  fmt::print("{:<34} {:>9.4g} {:<7} {:>9.4g} ms", result.name, result.rate, result.unit, 1e3 * result.seconds);
  fmt::print("  {:<13}", result.error ? fmt::format("error {:.1e}", *result.error) : "");
  if (!result.beside.empty())
    fmt::print("  {:.3g} x {} ({:.4g})", result.rate / result.beside_rate, result.beside, result.beside_rate);
  fmt::print("\n");
  std::fflush(stdout);
}

std::vector<Suite::Function>& Suite::all() {
  static std::vector<Function> functions;
  return functions;
}

float noise_at(Index position) {
  auto bits = static_cast<std::uint32_t>(position % noise_period) * 0x9e3779b1U;
  bits = (bits ^ bits >> 16) * 0x7feb352dU;
  bits = (bits ^ bits >> 15) * 0x846ca68bU;
  return static_cast<float>((bits ^ bits >> 16) >> 8) * 0x1p-23F - 1;
}

Buffer device_noise(Backend& backend, Index count) {
  std::vector<float> period(std::min(count, noise_period));
  for (Index i = 0; i < std::ssize(period); ++i) period[i] = noise_at(i);
  Buffer buffer = backend.allocate(count * bytes_of<float>);
  auto* values = buffer.as<float>();
  for (Index at = 0; at < count; at += noise_period)
    backend.copy({values + at, at == 0 ? period.data() : values, std::min(noise_period, count - at) * bytes_of<float>});
  backend.wait();
  return buffer;
}

}  // namespace hst::bench
