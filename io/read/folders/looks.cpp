#include "io/read/folders/looks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "hst/text.hpp"
#include "io/read/storage/image_file.hpp"

namespace hst {
namespace {

double middle_value(std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Decoding a huge piece has to wait for the budget.
bool is_cheap_to_read(const Stack& stack) { return stack.info().bytes_per_reader <= 256 * mib; }

}  // namespace

Looks::Glance Looks::glance_at(const Stack& stack, Index plane) {
  const Shape& shape = stack.info().shape;
  const Index bands = std::min<Index>(shape.rows, 3), height = std::clamp<Index>(shape.rows / 4, 1, 4);
  const Index width = ceil_div(shape.columns, 32);
  Selection selection{.planes = {{plane, 1, 0}}, .columns = {0, shape.columns}};
  for (Index band = 0; band < bands; ++band)
    selection.rows.push_back({(band + 1) * shape.rows / (bands + 1), height, band * height});
  Glance glance;
  visit_type(stack.info().type, [&]<class Sample>(Sample) {
    using Number = std::conditional_t<std::is_same_v<Sample, Half>, float, Sample>;
    std::vector<Sample> samples(bands * height * shape.columns);
    Scratch scratch;
    stack.read(selection, {reinterpret_cast<std::byte*>(samples.data()), 0, shape.columns * bytes_of<Sample>}, scratch);
    for (Index band = 0; band < bands; ++band)
      for (Index left = 0; left < shape.columns; left += width) {
        std::vector<double> patch;
        for (Index row = band * height; row < (band + 1) * height; ++row)
          for (Index column = left; column < std::min(left + width, shape.columns); ++column) {
            const auto value = static_cast<double>(static_cast<Number>(samples[row * shape.columns + column]));
            // Photon counters mark the gaps between their modules so.
            if (std::isfinite(value) && value != std::numeric_limits<std::uint32_t>::max()) patch.push_back(value);
          }
        glance.patches.push_back(middle_value(patch));
      }
  });
  glance.level = std::reduce(glance.patches.begin(), glance.patches.end()) / std::ssize(glance.patches);
  return glance;
}

// The rms difference, with each frame at a level of 1.
double Looks::unlikeness(const Glance& one, const Glance& other) {
  if (one.level <= 0 || other.level <= 0) return 1;
  double sum = 0;
  for (std::size_t i = 0; i < one.patches.size(); ++i)
    sum += std::pow(one.patches[i] / one.level - other.patches[i] / other.level, 2);
  return std::sqrt(sum / std::ssize(one.patches));
}

Looks::Looks(const StackPtr& projections, std::span<const Index> frames) {
  if (!projections || frames.empty() || projections->info().shape.size() == 0 || !is_cheap_to_read(*projections))
    return;
  shape_ = projections->info().shape;
  count_ = std::ssize(frames);
  if (!projections->info().missing_rows.empty() && projections->info().missing_planes.empty()) return;
  std::vector<double> levels, changes;
  for (Index quarter = 0; quarter <= 4; ++quarter) {
    const Index plane = frames[std::min(quarter * std::ssize(frames) / 4, std::ssize(frames) - 1)];
    if (projections->info().lacks_plane(plane)) continue;
    const Glance glance = glance_at(*projections, plane);
    for (const Glance& earlier : projections_) changes.push_back(unlikeness(glance, earlier));
    levels.push_back(glance.level);
    projections_.push_back(glance);
  }
  level_ = middle_value(levels);
  turning_ = middle_value(changes);
}

// Far more like one of them than they are like each other, which noise alone does not bring about.
bool Looks::is_a_projection(const Glance& frame) const {
  return turning_ > 0.01 && std::ranges::any_of(projections_, [&](const Glance& projection) {
           return unlikeness(frame, projection) < turning_ / 4;
         });
}

Verdict Looks::of(const CatalogEntry& entry, SeriesRole role, const Meaning& name) const {
  using enum Verdict::Kind;
  if (projections_.empty()) return {};
  // The first, the middle and the last, so that one bad frame decides nothing.
  std::vector<Glance> frames;
  for (Index half = 0; half <= 2; ++half) {
    const std::vector<NumberedFile>& files = entry.series.files;
    const StackPtr stack = open_image(files[half * (files.size() - 1) / 2].path);
    const Shape& shape = stack->info().shape;
    if (shape.rows != shape_.rows || shape.columns != shape_.columns)
      return {wrong, concat("they have ", shape.rows, " x ", shape.columns, " pixels, but the projections ",
                            shape_.rows, " x ", shape_.columns)};
    if (!is_cheap_to_read(*stack)) return {};
    frames.push_back(glance_at(*stack, half * (shape.planes - 1) / 2));
  }
  const bool is_flat = role == SeriesRole::flats;
  const Glance& best = is_flat ? *std::ranges::max_element(frames, {}, &Glance::level)
                               : *std::ranges::min_element(frames, {}, &Glance::level);
  const auto verdict = [&](Verdict::Kind kind, std::string_view why) {
    return Verdict{kind,
                   concat(why, " (about ", rounded_text(best.level, 2), ", against ", rounded_text(level_, 2), ")"),
                   best.level};
  };
  const double least_change =
      std::min({unlikeness(frames[0], frames[1]), unlikeness(frames[1], frames[2]), unlikeness(frames[0], frames[2])});
  if (least_change > turning_ / 4 && is_a_projection(frames[0]) && is_a_projection(frames[2]))
    return {wrong, "they show the sample turning, as the projections do"};
  if (!is_flat) {
    const double limit = name.is_plain() && !is_a_projection(best) ? 1.05 : 0.9;
    return best.level > limit * std::max(level_, 0.0) ? verdict(wrong, "they are no darker than the projections")
                                                      : Verdict{.level = best.level};
  }
  const double beam = best.level - dark_level_, signal = level_ - dark_level_;
  if (beam < signal / 2) return verdict(wrong, "they are much darker than the projections");
  // Under a beam that drifts, flats are like the projections next to them if the sample is faint.
  if (beam < 1.03 * signal && name.place == PlaceInScan::unsaid && is_a_projection(best))
    return verdict(name.is_plain() ? doubtful : wrong, "they look like one of the projections");
  if (beam < 1.01 * signal && (!name.is_plain() || entry.frames > count_))
    return verdict(doubtful, "they are no brighter than the projections");
  return {.level = best.level};
}

bool Looks::agree(double level, double other, SeriesRole role) const {
  const double scale =
      role == SeriesRole::flats ? std::max(level, other) - dark_level_ : level_ - std::min(level, other);
  return std::abs(level - other) <= 0.2 * std::abs(scale);
}

}  // namespace hst
