#include "engine/tune/hardening_search.hpp"

#include "engine/settings/values.hpp"
#include "engine/tune/trial_scan.hpp"

namespace hst {
namespace {

// For line integrals that reach 1.
struct ScaledPolynomial {
  double square = 0, cube = 0;
};
constexpr double most_scaled_square = 3;

// In a product, each measure counts by the share of it that goes, so one that has other causes counts little.
struct HardeningCost {
  Unevenness totals, material;

  // Sampling alone leaves the floors.
  double operator()(const ScaledPolynomial& at) const {
    return (totals(at.square, at.cube) + std::pow(5e-4, 2)) * (material(at.square, at.cube) + std::pow(1.5e-3, 2));
  }

  // A beam only hardens, so the curve bends upwards all the way.
  ScaledPolynomial least(bool with_cube) const {
    constexpr double step = 0.002;
    ScaledPolynomial best;
    double lowest = (*this)(best);
    for (int i = 0; i * step <= most_scaled_square; i += with_cube ? 4 : 1)
      for (int j = with_cube ? -i / 3 : 0; j * step <= (with_cube ? 1 : 0); ++j)
        if (const double cost = (*this)({i * step, j * step}); cost < lowest)
          lowest = cost, best = {i * step, j * step};
    return best;
  }
};

double with_three_digits(double value) {
  if (value == 0) return 0;
  const double scale = std::pow(10, std::max(2 - std::floor(std::log10(std::abs(value))), 0.0));
  return std::round(value * scale) / scale;
}

}  // namespace

Hardening find_hardening(ScanSession& session, const Settings& settings, const Findings& findings) {
  const Observer& observer = session.observer();
  const auto untold = [&](std::string_view why) {
    observer.warn(concat("--hardening auto cannot tell, since ", why,
                         ". Going on without a correction; give the coefficients from a scan of a plain rod of this "
                         "material in this beam"));
    return Hardening{};
  };
  if (std::abs(settings.tilt_deg) > 2 || sweeps(settings, AxisParameter::tilt))
    return untold("no material is flat in the slices of a tilted axis");
  if (std::min(session.scan().columns / settings.bin, session.scan().projections) < 16)
    return untold("the scan is too small");
  const TrialScan trial(session, settings, findings);
  if (trial.peak() <= 0) return untold("the scan shows no sample");
  if (trial.rim() > 0.05) return untold("there is no clear air beside the sample");

  const HardeningCost cost{trial.of_totals(), trial.of_material()};
  ScaledPolynomial best = cost.least(false);
  if (const ScaledPolynomial cubic = cost.least(true); cost(cubic) < cost(best) / 1.5) best = cubic;
  if (best.square > 0.95 * most_scaled_square) return untold("no polynomial makes the sample even");
  if (cost(best) > cost({}) / 2) {
    if (cost({0.25}) < 2 * cost({})) return untold("the sample has no even material, and looks alike from all sides");
    observer.note("no beam hardening found: --hardening 0");
    return {};
  }
  const Hardening found{with_three_digits(best.square / trial.peak()),
                        with_three_digits(best.cube / trial.peak() / trial.peak())};
  observer.note(concat("beam hardening found: --hardening ", to_text(found)));
  return found;
}

void check_hardening(const FrameSurvey& survey, const Settings& settings, const Observer& observer) {
  const Hardening hardening = settings.hardening.value_or(Hardening{});
  // The least positive root of the slope is 1 over this.
  const double discriminant = hardening.square * hardening.square - 3 * hardening.cube;
  const double inverse = discriminant > 0 ? std::sqrt(discriminant) - hardening.square : 0;
  if (inverse <= 0) return;
  if (const double peak = survey.look().peak; peak * inverse > 1)
    observer.warn(concat("--hardening ", to_text(hardening), " falls again from a line integral of ",
                         with_three_digits(1 / inverse), " on, and the scan reaches ", with_three_digits(peak),
                         ", so thick parts come out too low; check the signs of the coefficients"));
}

}  // namespace hst
