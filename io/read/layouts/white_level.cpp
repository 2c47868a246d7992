#include "io/read/layouts/white_level.hpp"

#include <algorithm>
#include <cmath>

#include "io/read/layouts/values.hpp"

namespace hst {
namespace {

// Medians of short runs, which no hot pixel reaches.
void add_run_levels(const Stack& stack, Index plane, Index row, std::vector<double>& levels) {
  constexpr Index run = 7;
  const Index columns = stack.info().shape.columns;
  visit_type(stack.info().type, [&]<class Sample>(Sample) {
    std::vector<Sample> samples(columns);
    Scratch scratch;
    const Index bytes = columns * bytes_of<Sample>;
    stack.read({{{plane, 1, 0}}, {{row, 1, 0}}, {0, columns}},
               {reinterpret_cast<std::byte*>(samples.data()), bytes, bytes}, scratch);
    for (Index first = 0; first < columns; first += run) {
      std::vector<double> values;
      for (Index at = first; at < std::min(first + run, columns); ++at)
        values.push_back(static_cast<float>(samples[at]));
      if (const std::optional<double> level = typical(values)) levels.push_back(*level);
    }
  });
}

// That of the air, if the frames show any; 0 if they show nothing. The maximum would be raised by the noise.
double brightest_level(const Series& projections) {
  constexpr Index frames_seen = 5, rows_seen = 7;
  const StackInfo& stack = projections.stack->info();
  std::vector<Index> present = projections.frames;
  std::erase_if(present, [&](Index frame) { return stack.lacks_plane(frame); });
  std::vector<double> levels;
  for (Index i = 0; i < std::ssize(present); i += ceil_div(std::ssize(present), frames_seen))
    for (Index k = 0; k < rows_seen; ++k)
      add_run_levels(*projections.stack, present[i], (2 * k + 1) * stack.shape.rows / (2 * rows_seen), levels);
  if (levels.empty()) return 0;
  std::ranges::sort(levels);
  const double bright = levels[levels.size() * 49 / 50];
  std::erase_if(levels, [&](double level) { return level < 0.95 * bright; });
  return typical(levels).value_or(0);
}

}  // namespace

Part<std::vector<Series>> flat_of_white_level(const IniValue& stated, const Series& projections) {
  constexpr std::string_view remedy = "; give the open beam's value with --flats NUMBER";
  Part<std::vector<Series>> flats;
  flats.attempt([&] {
    const std::optional<double> white = stated.within(1e-6, 1e12);
    if (!white && !stated.text.empty()) throw Error(concat(stated.fault(), remedy));
    const double seen = projections.stack ? brightest_level(projections) : 0;
    if (!white && seen <= 0) throw Error(concat(stated.fault(), remedy));
    const std::string level = "the brightest level in the frames";
    if (!white)
      flats.warnings.push_back(concat(stated.fact(), ", so ", level, ", ", rounded_text(seen, 3),
                                      ", is taken as air; --flats NUMBER gives another"));
    else if (seen > 1.2 * *white || (seen > 0 && seen < *white / 100))
      flats.warnings.push_back(concat(stated.fact(), ", but ", level, " is ", rounded_text(seen, 3), remedy));
    const Shape shape = projections.stack ? projections.stack->info().shape : Shape{};
    flats.value = {Series::all_of(constant_stack(white ? concat(stated.key, '=', stated.text) : level, shape.rows,
                                                 shape.columns, static_cast<float>(white.value_or(seen))))};
  });
  return flats;
}

}  // namespace hst
