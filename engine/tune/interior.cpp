#include "engine/tune/interior.hpp"

#include <algorithm>
#include <numeric>

#include "engine/plan/beam_path.hpp"
#include "engine/survey/beam_course.hpp"
#include "filters/base/quantile.hpp"

namespace hst {
namespace {

// The line integrals of one cell of the profiles, in every projection.
using CellCourse = std::vector<double>;

double mean_over(const CellCourse& course, Range projections) {
  return std::accumulate(course.begin() + projections.begin, course.begin() + projections.end, 0.0) /
         static_cast<double>(projections.size());
}

// Air is even and still, whatever its offset. A sample slopes, or has features that pass.
bool shows_sample(const std::vector<CellCourse>& inwards, double level) {
  const Range all{0, std::ssize(inwards.front())};
  std::vector<double> slopes;
  for (std::size_t i = 1; i < inwards.size(); ++i)
    slopes.push_back(mean_over(inwards[i], all) - mean_over(inwards[i - 1], all));
  const auto [least, most] = std::ranges::minmax(slopes);
  if (least > 2e-4 * level && most < 4 * least) return true;

  CellCourse steps(all.size());
  std::ranges::transform(inwards[1], inwards[0], steps.begin(), std::minus<>());
  const Index together = std::max<Index>(all.size() / 32, 1);
  std::vector<double> means;
  for (Index part = 0; part < all.size() / together; ++part)
    means.push_back(mean_over(steps, all.piece(part, together)));
  return quantile_of(means, 0.8) - quantile_of(means, 0.2) > 2e-3 * level + 3.5 * noise_in(steps) / std::sqrt(together);
}

}  // namespace

void tell_of_wide_sample(const FrameSurvey& survey, const Settings& settings, const Observer& observer) {
  const Profiles& profiles = survey.profiles();
  // A plate is meant to fill the view.
  if (settings.sample_diameter || settings.product != Outcome::volume || settings.tilt_deg != 0 ||
      sweeps(settings, AxisParameter::tilt) || profiles.size() < 8 || profiles.front().size() < 16)
    return;
  const bool is_attenuation = settings.input == InputKind::attenuation;
  const auto integral = [&](double value) { return is_attenuation ? value : -std::log(value); };
  const auto course_of = [&](Index cell) {
    CellCourse course(profiles.size());
    std::ranges::transform(profiles, course.begin(), [&](const auto& profile) { return integral(profile[cell]); });
    return course;
  };
  const std::vector<float>& some = profiles[profiles.size() / 2];
  const double peak = integral(is_attenuation ? std::ranges::max(some) : std::ranges::min(some));
  for (const bool is_right : {false, true}) {
    std::vector<CellCourse> inwards;
    for (Index i = 0; i < 5; ++i) inwards.push_back(course_of(is_right ? std::ssize(some) - 1 - i : i));
    const double level = median_of(inwards.front());
    if (level <= std::max(peak / 10, is_attenuation ? 0 : 0.02) || !shows_sample(inwards, level)) return;
  }
  observer.note(concat("the sample passes both edges of the view, so its values are relative; ",
                       settings.method == MethodKind::fbp ? "" : "with --method fbp, ",
                       "--sample-diameter PIXELS restores them for a cylinder of known width"));
}

}  // namespace hst
