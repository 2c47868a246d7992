#include "engine/plan/add_lens.hpp"

#include <algorithm>

#include "filters/stages/lens.hpp"

namespace hst {
namespace {

constexpr const char* lens_advice = "; the coefficients must be for frames that are cut and binned like the scan's";

Lens lens_of(const Distortion& given) { return {given.center_column, given.center_row, given.factors}; }

double distance_off_detector(const Lens& lens, const ScanInfo& scan) {
  return lens.radii_of({0, scan.rows}, scan.columns).first;
}

std::string far_center_text(const Lens& lens, const ScanInfo& scan) {
  return concat("--distortion has its centre at column ", rounded_text(lens.center_column, 1), " and row ",
                rounded_text(lens.center_row, 1), ", off the detector's ", scan.columns, " columns and ", scan.rows,
                " rows", lens_advice);
}

void check_lens(const Lens& lens, const ScanInfo& scan) {
  const auto [nearest, farthest] = lens.radii_of({0, scan.rows}, scan.columns);
  if (nearest > static_cast<double>(std::max(scan.rows, scan.columns))) throw UsageError(far_center_text(lens, scan));
  constexpr int steps = 4096;
  const double step = std::max(farthest - nearest, 1.0) / steps;
  for (int i = 0; i < steps; ++i) {
    const double radius = nearest + i * step, scale = lens.scale_at(radius);
    const auto refuse = [&](const std::string& fault) {
      throw UsageError(
          concat("--distortion ", fault, " at ", rounded_text(radius, 0), " pixels from its centre", lens_advice));
    };
    if (!((radius + step) * lens.scale_at(radius + step) > radius * scale)) refuse("folds the image");
    if (scale < 1.0 / 3 || scale > 3)
      refuse(concat("scales distances by ", rounded_text(scale, 2), ", as no lens does,"));
  }
}

}  // namespace

void add_lens(Chain& chain, const ScanInfo& scan, const Settings& settings) {
  if (!settings.distortion) return;
  if (const std::string& file = settings.distortion->file; !file.empty())
    throw UsageError(concat("--distortion names the file ", file,
                            ", but data in memory take the numbers themselves: X,Y,F0,F1,..."));
  const Lens lens = lens_of(*settings.distortion);
  check_lens(lens, scan);
  chain.add(std::make_shared<LensCorrection>(lens, chain.output(), settings.input == InputKind::attenuation));
}

void warn_of_far_lens(const ScanInfo& scan, const Settings& settings, const Observer& observer) {
  if (settings.distortion && distance_off_detector(lens_of(*settings.distortion), scan) > 1)
    observer.warn(far_center_text(lens_of(*settings.distortion), scan));
}

}  // namespace hst
