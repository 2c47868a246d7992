#include "engine/api/judge.hpp"

namespace hst {

void judge_counts(const Settings& settings, const PassCounts& counts, Index slices, const Observer& observer) {
  if (counts.replaced_values > 0)
    observer.warn(concat(
        count_text(counts.replaced_values, "projection value"), " replaced: not finite",
        settings.input == InputKind::counts && settings.repair == Repair::on ? ", marked as bad, without a count" : "",
        settings.input == InputKind::attenuation ? "" : ", or with a transmission outside 1e-6 to 10"));
  // A wall is in many slices, and stripes mirror each other by chance in a few.
  if (counts.harmed_places > slices / 20)
    observer.warn(
        concat("the ring removal has taken much that looks like sample, such as a wall about the axis; compare with "
               "--stripes none",
               settings.stripes == Stripes::vo ? " or auto" : ", vo or auto"));
  if (counts.clipped_values > 0)
    observer.warn(concat(count_text(counts.clipped_values, "voxel"), " clipped to the range of ",
                         name_of(settings.dtype), is_integer(settings.dtype) ? "; --range sets it" : ""));
}

void judge_solve(const std::vector<double>& residuals, const PassCounts& counts, const SampleLook& look,
                 const Observer& observer) {
  if (counts.iterations_kept > 0) observer.note(concat("a solve went on from iteration ", counts.iterations_kept));
  if (residuals.size() <= 10) return;
  // Slices of mere air or noise cannot be explained, and need not be.
  const Convergence& solved = counts.convergence;
  const double unexplained = std::sqrt(solved.misfits.back() / solved.pixels);
  if (residuals.back() > 0.25 && unexplained > 0.01 + 3 * look.noise / look.peak)
    observer.warn(concat("the volume leaves ", rounded_text(100 * residuals.back(), 0),
                         " % of the projections unexplained; check the axis, that --depth holds the whole sample, "
                         "--positive and --strength"));
}

}  // namespace hst
