#include "io/read/scan/likeness.hpp"

#include <algorithm>
#include <cmath>

#include "io/read/layouts/values.hpp"
#include "io/read/scan/file_scan.hpp"

namespace hst {
namespace {

// Compares frames by their means over some rows in the middle, in at most 512 bins. What is unknown is NaN, so that
// every comparison with it fails.
class Profiles {
 public:
  explicit Profiles(const Series& series) : series_(series), stack_(series.stack->info()) {}

  const std::vector<double>& of(Index frame) {
    const auto [known, is_new] = profiles_.try_emplace(frame);
    // Decoding a huge chunk has to wait for the budget.
    if (is_new && !stack_.lacks_plane(series_.frames[frame]) && stack_.bytes_per_reader <= 256 * mib)
      known->second = read(frame);
    return known->second;
  }

  double difference(Index one, Index other) {
    const std::vector<double>&first = of(one), &second = of(other);
    double sum = 0, count = 0;
    for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i)
      if (const double apart = std::abs(first[i] - second[i]); std::isfinite(apart)) sum += apart, ++count;
    return count > 0 ? sum / count : NAN;
  }

 private:
  std::vector<double> read(Index frame) {
    const Index columns = stack_.shape.columns, middle = stack_.shape.rows / 2, bin = ceil_div(columns, 512);
    const Range rows = Range{middle - 8, middle + 8}.within({0, stack_.shape.rows});
    std::vector<double> profile(columns / bin);
    visit_type(stack_.type, [&]<class Sample>(Sample) {
      std::vector<Sample> samples(rows.size() * columns);
      read_series(series_, {&frame, 1}, rows, std::as_writable_bytes(std::span(samples)), scratch_);
      for (Index row = 0; row < rows.size(); ++row)
        for (Index column = 0; column < std::ssize(profile) * bin; ++column)
          profile[column / bin] += static_cast<float>(samples[row * columns + column]);
    });
    return profile;
  }

  const Series& series_;
  const StackInfo& stack_;
  std::map<Index, std::vector<double>> profiles_;
  Scratch scratch_;
};

double degrees_between(double one, double other) { return std::abs(std::remainder(one - other, 360)); }

// Whether, about some column, lines half a turn apart mirror each other far better than lines a quarter apart.
// `usual` is the difference of unrelated lines; columns of air match anyway.
bool has_opposite_views(Profiles& profiles, Index turn, double usual) {
  constexpr Index pairs = 8;
  const auto line = [&](Index step) -> const auto& { return profiles.of((step * turn + pairs) / (2 * pairs)); };
  const Index width = std::ssize(line(0)), least = std::max<Index>(width / 16, 4);
  for (Index step = 0; step < 2 * pairs; ++step)
    if (std::ssize(line(step)) != width) return false;
  for (Index sum = least - 1; sum < 2 * width - least; ++sum) {
    const Range shared = Range{sum - width + 1, sum + 1}.within({0, width});
    double opposite = 0, unrelated = 0;
    for (Index step = 0; step < pairs; ++step) {
      const std::vector<double>&own = line(step), &half_on = line(step + pairs),
            &other = line((step + pairs * 3 / 2) % (2 * pairs));
      for (Index column = shared.begin; column < shared.end; ++column) {
        const double apart = std::abs(own[column] - half_on[sum - column]),
                     by_chance = std::abs(own[column] - other[sum - column]);
        if (std::isfinite(apart + by_chance)) opposite += apart, unrelated += by_chance;
      }
    }
    if (opposite < 0.2 * unrelated && unrelated > 0.25 * usual * static_cast<double>(pairs * shared.size()))
      return true;
  }
  return false;
}

}  // namespace

Index unwritten_angles(const Series& projections, const std::vector<double>& degrees) {
  const Index count = std::ssize(degrees);
  Index start = count - 1, longest_run = 0, runs = 0;
  while (start > 0 && degrees[start - 1] == degrees.back()) --start;
  if (start < 3) return 0;
  const double value = degrees.back();
  const std::span<const double> written(degrees.data(), start);
  for (Index i = 0, run = 0; i < start; ++i) {
    run = i > 0 && written[i] == written[i - 1] ? run + 1 : 1;
    longest_run = std::max(longest_run, run);
    runs += run == 1 ? 1 : 0;
  }
  const auto [lowest, highest] = std::ranges::minmax(written);
  const double near = 2.5 * std::min(highest - lowest, 360.0) / static_cast<double>(runs);
  const bool jumps = degrees_between(value, written.back()) > near;
  const Index tail = count - start;
  const bool is_placeholder = value == 0 || (value == std::round(value) && (value < lowest || value > highest));
  // Over many turns a step is far longer than the gap between views, and in a helix no view looks as it did.
  const double next_step = 2 * written.back() - written[std::max<Index>(start - 1 - longest_run, 0)];
  if (tail <= longest_run && (!(jumps && is_placeholder) || degrees_between(value, next_step) <= near)) return 0;

  // A scan may truly dwell at its end, or go back to check a view. Its frames then look the part.
  Profiles profiles(projections);
  const Index before = start - 1;
  const Index twin =
      std::ranges::min_element(written, {}, [&](double angle) { return degrees_between(angle, value); }) -
      written.begin();
  const double from_before = profiles.difference(start, before);
  // A short tail is the scan going on if it is nearer to the frame before than to the earlier view of its angle.
  if (tail <= longest_run) return from_before < 0.7 * profiles.difference(start, twin) ? tail : 0;
  // Frames of a dwell are alike.
  if (!jumps) return profiles.difference(start, count - 1) > 1.5 * from_before ? tail : 0;
  // A new view is far more than one step away, and an old one looks as it did.
  if (degrees_between(written[twin], value) > near)
    return from_before > 4 * profiles.difference(before, before - longest_run) ? 0 : tail;
  for (Index frame = start; frame < count; frame += ceil_div(tail, 8))
    if (!(profiles.difference(frame, twin) < profiles.difference(frame, before))) return tail;
  return 0;
}

bool shows_groups(const Series& projections, Index exposures) {
  Profiles profiles(projections);
  const Index boundaries = std::ssize(projections.frames) / exposures - 1;
  double within = 0, across = 0;
  for (Index group = 0; group < boundaries; group += ceil_div(boundaries, 16)) {
    const Index first = group * exposures, last = first + exposures - 1;
    const double inside = profiles.difference(first, last), over = profiles.difference(last, last + 1);
    if (std::isfinite(inside + over)) within += inside, across += over;
  }
  return within < 0.8 * across;
}

bool shows_closed_turn(const Series& lines) {
  const Index last = std::ssize(lines.frames) - 1;
  if (last < 16) return false;
  Profiles profiles(lines);
  const auto usual_difference = [&](Index apart) {
    std::vector<double> differences;
    for (Index line = 0; line + apart <= last; line += last / 16)
      differences.push_back(profiles.difference(line, line + apart));
    return typical(differences).value_or(NAN);
  };
  const double ends = profiles.difference(0, last), usual = usual_difference(last / 4);
  // The ends of a turn that stops one step short are as far apart as any neighbours.
  const double neighbours = std::min(profiles.difference(0, 1), profiles.difference(last - 1, last));
  if (!(ends < 0.25 * usual && ends < 0.9 * neighbours)) return false;
  // The mirror tells a full turn from half of one or an even number, but not from an odd number.
  for (const Index turns : {3, 5, 7})
    if (last / turns > 16 && usual_difference((last + turns / 2) / turns) < 0.2 * usual) return false;
  return has_opposite_views(profiles, last, usual);
}

}  // namespace hst
