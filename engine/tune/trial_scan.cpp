#include "engine/tune/trial_scan.hpp"

#include <algorithm>
#include <numeric>

#include "engine/methods/sinograms.hpp"
#include "filters/base/quantile.hpp"
#include "filters/base/ranges.hpp"
#include "filters/stages/widening.hpp"

namespace hst {
namespace {

constexpr Index trial_columns = 384, trial_cells = 192, trial_views = 360;

// Those of the projections and the geometry, with a plain, smooth slice.
Settings for_trial_slices(const ScanInfo& scan, Settings settings) {
  if (!settings.center) settings.center = clamped(sweep_middle(settings), 0.0, scan.columns - 1.0);
  settings.source_distance_m = source_distance_m(scan, settings);
  const Index bin = std::max(settings.bin, std::min(ceil_div(scan.columns, trial_columns), scan.rows));
  if (bin != settings.bin) settings.stripe_width.reset(), settings.stripe_sigma.reset();
  settings.bin = bin;
  settings.product = Outcome::volume;
  settings.method = MethodKind::fbp;
  settings.filter = Window::hann;
  settings.cutoff = 1;
  settings.padding = Padding::edge;
  settings.projector = Projector::exact;
  settings.dtype = SampleType::float32;
  settings.rotate_deg = 0;
  [](auto&... unwanted) { (unwanted.reset(), ...); }(
      settings.hardening, settings.unsharp, settings.sweep, settings.series, settings.slices, settings.region,
      settings.depth, settings.mask, settings.range, settings.burst, settings.sample_diameter);
  return settings;
}

// A stripe adds the same to every view's total.
Settings for_plain_rays(Settings settings) {
  settings.method = MethodKind::sirt;
  settings.stripes = Stripes::none;
  return settings;
}

}  // namespace

TrialScan::TrialScan(ScanSession& session, const Settings& settings, const Findings& findings)
    : session_(session),
      findings_{.flats = findings.flats},
      settings_(for_trial_slices(session.scan(), settings)),
      angles_deg_(angles_of(session.scan().angles_deg, pitch_of(session.scan(), settings_), settings_)),
      rays_(make_chain(session.scan(), for_plain_rays(settings_), is_full_turn(angles_deg_), {}, findings.flats)),
      row_(telling_row()) {
  look_at_sinogram();
}

void TrialScan::run(const Job& job, const Take& take) const {
  struct Taker final : Sink {
    explicit Taker(const Take& given) : take(given) {}
    void begin(const VolumeInfo& /*volume*/) override {}
    void write(Index plane, Range rows, std::span<const std::byte> samples) override {
      const std::span values(reinterpret_cast<const float*>(samples.data()), samples.size() / sizeof(float));
      const std::size_t columns = values.size() / rows.size();
      for (Index i = 0; i < rows.size(); ++i) take(plane, rows.begin + i, values.subspan(i * columns, columns));
    }
    const Take& take;
  } taker(take);
  session_.run_aside(session_.plan_aside(job), &taker);
}

Job TrialScan::sinogram_job(std::vector<Index> projections, Range rows) const {
  const auto method = std::make_shared<Sinograms>(std::ssize(projections), rays_.chain.output().columns);
  return {session_.scan(), settings_.flat_average,      std::move(projections), rays_.chain,
          method,          {rows.begin, rows.size(), 1}};
}

// The nearest to a cone's central plane that has much of the sample.
Index TrialScan::telling_row() const {
  const Detector& detector = rays_.chain.output();
  std::vector<double> totals(detector.rows);
  run(sinogram_job(spread_over({0, session_.scan().projections}, 6), {0, detector.rows}),
      [&](Index row, Index /*view*/, std::span<const float> values) {
        totals[row] = std::accumulate(values.begin(), values.end(), totals[row]);
      });
  const double enough = 0.7 * quantile_of(totals, 0.9);
  return std::ranges::min(positions_in({0, detector.rows}), {}, [&](Index row) {
    return std::pair{totals[row] < enough, std::abs(static_cast<double>(row) - detector.axis.center_row)};
  });
}

void TrialScan::look_at_sinogram() {
  const Detector& detector = rays_.chain.output();
  const EvenViews even = even_views(angles_deg_, trial_views);
  std::vector<Index> used;
  for (const Blend& view : even.views) used.insert(used.end(), {view.first, view.second});
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  const Shape shape{1, std::ssize(even.views), detector.columns};
  const ScanSession::Hold held(session_, {.host = shape.size() * bytes_of<float>});
  std::vector<float> values(shape.size());
  const View<float> sinogram = dense_view(values.data(), shape);
  run(sinogram_job(used, {row_, row_ + 1}), [&](Index /*plane*/, Index position, std::span<const float> line) {
    for (Index k = 0; k < shape.rows; ++k) {
      const Blend& view = even.views[k];
      const double share = (view.first == used[position] ? 1 - view.share_of_second : 0) +
                           (view.second == used[position] ? view.share_of_second : 0);
      for (Index u = 0; u < shape.columns && share != 0; ++u) sinogram(0, k, u) += static_cast<float>(share) * line[u];
    }
  });

  // The other half turn sees beyond the near edge.
  const double left = detector.axis.center, right = static_cast<double>(detector.columns - 1) - left;
  const bool is_joined = joins_half_turns(rays_.settings.half_acquisition);
  const Index edge = ceil_div(detector.columns, 64);
  std::vector<double> airs(shape.rows);
  std::vector<float> peaks(shape.rows);
  for (Index k = 0; k < shape.rows; ++k) {
    const std::span line(sinogram.row(0, k), shape.columns);
    const auto mean = [&](std::span<float> some) { return std::accumulate(some.begin(), some.end(), 0.0) / edge; };
    const double first = mean(line.first(edge)), last = mean(line.last(edge));
    airs[k] = is_joined ? (left > right ? first : last) : (first + last) / 2;
    peaks[k] = std::ranges::max(line);
  }
  peak_ = quantile_of(std::move(peaks), 0.9);
  if (peak_ <= 0) return;
  rim_ = std::abs(std::accumulate(airs.begin(), airs.end(), 0.0)) / static_cast<double>(shape.rows) / peak_;
  if (detector.axis.pitch != 0) return;
  // A beam that wavers would change the totals too.
  for (Index i = 0; i < shape.size(); ++i)
    values[i] = static_cast<float>((values[i] - airs[i / shape.columns]) / peak_);
  totals_ = unevenness_of_totals(
      sinogram, even, detector.axis,
      is_joined ? overlap_weights(detector, left < right ? left : -right) : std::vector<float>(detector.columns, 1));
}

Unevenness TrialScan::of_material() const {
  const Detector& detector = rays_.chain.output();
  const double height = detector.axis.pitch != 0 ? 0 : static_cast<double>(row_) - detector.axis.center_row;
  // An odd depth has a slice in a cone's central plane, which a detector of few rows sees whole.
  const Index depth = detector.axis.is_level() ? rays_.depth : rays_.depth | 1;
  const Index slice = std::clamp<Index>(std::llround(height + static_cast<double>(depth - 1) / 2), 0, depth - 1);
  const Index cell = ceil_div(rays_.side, trial_cells), side = rays_.side / cell, skipped = rays_.side % cell / 2;
  const ScanSession::Hold held(session_, {.host = 3 * side * side * bytes_of<float>});
  std::vector<float> values(3 * side * side);
  const View<float> slices = dense_view(values.data(), {3, side, side});
  Settings settings = settings_;
  if (depth != rays_.depth) settings.depth = depth;
  settings.slices = SliceChoice{slice, slice + 1};
  const Range used = Range{0, side * cell}.shifted(skipped);
  settings.region = Region{used, used};
  for (Index power = 0; power < 3; ++power) {
    settings.hardening = Hardening{power == 1 ? 1 / peak_ : 0, power == 2 ? 1 / (peak_ * peak_) : 0};
    run(make_job(session_.scan(), settings, {}, findings_).job,
        [&](Index /*plane*/, Index row, std::span<const float> line) {
          for (Index u = 0; u < std::ssize(line); ++u) slices(power, row / cell, u / cell) += line[u];
        });
  }
  for (Index i = side * side; i < std::ssize(values); ++i) values[i] -= values[i % (side * side)];

  const double left = detector.axis.center, right = static_cast<double>(detector.columns - 1) - left;
  const double reach =
      joins_half_turns(rays_.settings.half_acquisition) ? std::max(left, right) : std::min(left, right);
  return unevenness_of_material(slices,
                                reach / std::hypot(1, reach * detector.axis.vergence) / static_cast<double>(cell));
}

}  // namespace hst
