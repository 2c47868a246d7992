#include "io/read/folders/counter.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "io/read/input/name_parts.hpp"

namespace hst {
namespace {

using Columns = std::vector<const NumberColumn*>;

struct NumberText {
  bool is_negative = false;
  std::string_view whole, fraction;

  explicit NumberText(std::string_view text) : is_negative(text.starts_with('-')) {
    if (is_negative || text.starts_with('+')) text.remove_prefix(1);
    whole = text.substr(0, text.find('.'));
    fraction = text.substr(std::min(whole.size() + 1, text.size()));
  }
};

long double value_of_digits(std::string_view digits) {
  long double value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return value;
}

// Times of day, written hhmmss, jump by 40 at each minute.
bool looks_like_times(const NumberColumn& column) {
  return column.is_whole && column.min_digits >= 6 &&
         std::ranges::all_of(column.values, [](long double value) { return std::fmod(value, 100) < 60; });
}

// `resolution` is what the last digit stands for.
void measure_steps(NumberColumn& column, long double resolution) {
  std::vector<long double> steps = column.values;
  std::ranges::sort(steps);
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  column.distinct = std::ssize(steps);
  std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
  steps.erase(steps.begin());
  if (steps.empty()) return;
  std::ranges::sort(steps);
  column.ones = std::ranges::count(steps, 1);
  const Index count = std::ssize(steps);
  if (resolution == 1 && (2 * column.ones >= count || (count == 1 && steps[0] < 10))) {
    column.step = 1;
    return;
  }
  // Rounded angles differ in their last digit.
  const long double usual = steps[(count - 1) / 2], slack = (usual > 20 * resolution ? 1.5L : 0.01L) * resolution;
  long double sum = 0;
  Index single = 0;
  for (const long double step : steps)
    if (std::abs(step - usual) <= slack) sum += step, ++single;
  const long double mean = sum / single;
  const auto is_multiple = [&](long double step) {
    return step > mean / 2 && std::abs(std::remainder(step, mean)) <= 2 * slack;
  };
  if (4 * single >= 3 * count && mean > 0 && std::ranges::all_of(steps, is_multiple) && !looks_like_times(column))
    column.step = mean;
}

// In run1.0007, or in 1.9 and 1.10, the point only parts two numbers.
bool is_pair(const std::vector<NumberText>& texts) {
  const auto all = [&](const auto& holds) { return std::ranges::all_of(texts, holds); };
  if (!all([](const NumberText& text) { return !text.fraction.empty(); })) return false;
  return all([&](const NumberText& text) { return text.whole == texts[0].whole && !text.is_negative; }) ||
         (!all([&](const NumberText& text) { return text.fraction.size() == texts[0].fraction.size(); }) &&
          !all([](const NumberText& text) { return text.fraction.size() == 1 || !text.fraction.ends_with('0'); }));
}

// Of numbers that may have signs and decimals.
NumberColumn column_of(const std::vector<NumberText>& texts, Index number) {
  NumberColumn column{.number = number};
  // A sign that all have is a hyphen.
  const bool has_signs = !std::ranges::all_of(texts, &NumberText::is_negative);
  long double resolution = 1;
  for (const NumberText& text : texts) {
    const Index digits = std::ssize(text.whole);
    column.min_digits = column.values.empty() ? digits : std::min(column.min_digits, digits);
    if (digits > 1 && text.whole[0] == '0') column.padded_digits = digits;
    const long double unit = text.fraction.empty() ? 1 : std::pow(0.1L, text.fraction.size());
    const long double size = value_of_digits(text.whole) + unit * value_of_digits(text.fraction);
    column.values.push_back(has_signs && text.is_negative ? -size : size);
    resolution = std::min(resolution, unit);
  }
  column.is_whole = resolution == 1;
  measure_steps(column, resolution);
  return column;
}

std::vector<NumberText> texts_of(std::span<const SplitName> names, Index number) {
  std::vector<NumberText> texts;
  for (const SplitName& one : names) texts.emplace_back(part_of(one.name, one.numbers[number]));
  return texts;
}

// Angles such as 12_50 or 12p5: two numbers that step evenly as one, though the second counts nothing.
std::optional<NumberColumn> decimal_in_two(std::span<const SplitName> names, const NumberColumn& whole) {
  const std::vector<Range>& places = names[0].numbers;
  const Index k = whole.number, count = std::ssize(names);
  if (k + 1 == std::ssize(places) || places[k + 1].begin != places[k].end + 1 || !whole.is_whole ||
      whole.distinct == 1 || whole.ones == count - 1)
    return std::nullopt;
  const std::vector<NumberText> fractions = texts_of(names, k + 1);
  if (const NumberColumn second = column_of(fractions, k + 1);
      !second.is_whole || second.distinct == 1 || second.step == 1)
    return std::nullopt;
  std::vector<NumberText> texts = texts_of(names, k);
  for (Index i = 0; i < count; ++i) texts[i].fraction = fractions[i].whole;
  const NumberColumn both = column_of(texts, k);
  const auto [low, high] = std::ranges::minmax(both.values);
  return both.is_unique() && high - low < 2 * count * both.step ? std::optional(both) : std::nullopt;
}

// What the words around a number say of it.
void read_label(const SplitName& one, NumberColumn& column) {
  const std::string_view name = one.name;
  const Range place = one.numbers[column.number];
  const Index after_previous = column.number > 0 ? one.numbers[column.number - 1].end : 0;
  const std::vector<std::string> before = words_in_name(part_of(name, {after_previous, place.begin})),
                                 after = words_in_name(name.substr(place.end, 3));
  const auto follows = [&](std::initializer_list<std::string_view> words) {
    return !before.empty() && std::ranges::find(words, before.back()) != words.end();
  };
  if (follows({"angle", "ang", "theta", "omega"}) || (!after.empty() && after[0] == "deg")) column.is_whole = false;
  column.may_count_exposures = column.is_whole && std::ranges::min(column.values) <= 1 &&
                               place.end == std::ssize(image_stem(name)) &&
                               (before.empty() || follows({"exp", "exposure", "rep", "repeat"}));
  // Either each of its values has many files, or it is one digit that is part of the word.
  const long double largest = std::ranges::max(column.values);
  const bool is_suffix = place.begin > 0 && std::isalpha(static_cast<unsigned char>(name[place.begin - 1])) != 0 &&
                         column.padded_digits == 0 && largest < 10;
  column.numbers_scans = follows({"scan", "sample", "run"}) && column.distinct > 1 &&
                         (is_suffix || (largest < 10'000 && 16 * column.distinct <= std::ssize(column.values)));
}

// Of hours, minutes and seconds, which restart too.
const NumberColumn* seconds_of_clock(const std::vector<NumberColumn>& columns) {
  const auto is_field = [&](std::size_t k, long double limit) {
    return columns[k].is_whole && columns[k].min_digits == 2 && std::ranges::max(columns[k].values) < limit;
  };
  for (std::size_t k = 0; k + 2 < columns.size(); ++k)
    if (is_field(k, 24) && is_field(k + 1, 60) && is_field(k + 2, 60) && std::ranges::max(columns[k + 2].values) >= 50)
      return &columns[k + 2];
  return nullptr;
}

template <class Predicate>
Columns columns_where(Columns columns, const Predicate& holds) {
  std::erase_if(columns, [&](const NumberColumn* column) { return !holds(*column); });
  return columns;
}

// Among those that count in ones, a padded one is the counter sooner than one that is not, and then the most complete.
CounterChoice best_of(const Columns& counting) {
  const Index count = std::ssize(counting[0]->values);
  const auto rank = [](const NumberColumn* column) { return std::pair(column->padded_digits > 0, column->ones); };
  CounterChoice choice{.counter = *std::ranges::max_element(counting, {}, rank)};
  const std::vector<Index> order = order_by({choice.counter}, count);
  for (const NumberColumn* other : counting)
    if (order_by({other}, count) != order) {
      if (rank(other).first == rank(choice.counter).first) choice.rival = other;
      // An angle may be padded too, and it is the counter that usually comes last.
      if (other->number > choice.counter->number) choice.runner_up = other;
    }
  return choice;
}

// Whether it mostly goes up by one from name to name, though it has values twice.
bool restarts(const NumberColumn& column, const std::vector<Index>& order) {
  Index ups = 0;
  for (std::size_t i = 1; i < order.size(); ++i)
    ups += column.values[order[i]] - column.values[order[i - 1]] == 1 ? 1 : 0;
  return column.counts_in_ones() && 2 * ups >= std::ssize(order);
}

// A counter that runs through many values more than once, beside a time or an angle that orders the files.
const NumberColumn* restarted_counter(const Columns& varying, const NumberColumn* seconds) {
  const Index count = std::ssize(varying[0]->values);
  for (const NumberColumn* column : varying) {
    if (column == seconds || column->distinct <= 16 || count - column->distinct <= 16) continue;
    const Columns others = columns_where(varying, [&](const NumberColumn& other) { return &other != column; });
    if (seconds != nullptr && restarts(*column, order_by(others, count))) return column;
    for (const NumberColumn* other : others)
      if (other->is_unique() && restarts(*column, order_by({other}, count))) return column;
  }
  return nullptr;
}

// As the 01 and 02 of tomo_01_0179 and tomo_02_0180. A date is too long for that.
const NumberColumn* section_along(const NumberColumn& counter, const Columns& varying) {
  const Index count = std::ssize(counter.values);
  const std::vector<Index> order = order_by({&counter}, count);
  for (const NumberColumn* column : varying)
    if (column->is_whole && column->min_digits < 8 && column->distinct <= std::min<Index>(count / 16, 16) &&
        order_by({column, &counter}, count) == order)
      return column;
  return nullptr;
}

// As the last number of rod_0007_0 and rod_0007_1. That of a scan would come first, or have a word.
bool counts_exposures(const NumberColumn& column, const NumberColumn& counter) {
  return column.may_count_exposures && column.number > counter.number && column.ones + 1 == column.distinct &&
         counter.step > 0 && counter.distinct > std::max<Index>(16, 4 * column.distinct) &&
         10 * std::ssize(column.values) >= 9 * counter.distinct * column.distinct;
}

}  // namespace

std::vector<NumberColumn> columns_of(std::span<const SplitName> names) {
  std::vector<NumberColumn> columns;
  for (Index number = 0; number < std::ssize(names[0].numbers); ++number) {
    std::vector<NumberText> texts = texts_of(names, number), seconds;
    if (is_pair(texts))
      for (NumberText& text : texts) seconds.emplace_back(std::exchange(text.fraction, {}));
    NumberColumn& column = columns.emplace_back(column_of(texts, number));
    read_label(names[0], column);
    if (!seconds.empty()) {
      columns.push_back(column_of(seconds, number));
    } else if (const auto both = column.numbers_scans ? std::nullopt : decimal_in_two(names, column)) {
      column = *both;
      column.takes_next = true;
      ++number;
    }
  }
  return columns;
}

std::vector<Index> order_by(const Columns& columns, Index count) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](Index one, Index other) {
    for (const NumberColumn* column : columns)
      if (column->values[one] != column->values[other]) return column->values[one] < column->values[other];
    return false;
  });
  return order;
}

CounterChoice choose_counter(const std::vector<NumberColumn>& columns, std::optional<Index> marked) {
  if (columns.empty()) return {};
  const Index count = std::ssize(columns[0].values);
  Columns varying;
  const NumberColumn* named = nullptr;
  for (const NumberColumn& column : columns) {
    if (column.distinct > 1) varying.push_back(&column);
    if (column.number == marked) named = &column;
  }
  for (const NumberColumn* column : varying)
    if (column->numbers_scans && column != named) return {.divider = column};
  if (varying.size() <= 1)
    return {.counter = varying.empty() ? named != nullptr ? named : &columns.back() : varying[0]};

  // Where it has values twice, the number that changes least tells the series apart, if it is no time or angle.
  const auto counted_by = [&](const NumberColumn* counter) -> CounterChoice {
    const NumberColumn* const least = *std::ranges::min_element(
        varying, {}, [&](const NumberColumn* column) { return column == counter ? count + 1 : column->distinct; });
    if (counter->is_unique() || least->is_unique()) return {.counter = counter};
    if (varying.size() == 2 && counts_exposures(*least, *counter)) return {.counter = counter, .exposure = least};
    return {.divider = least};
  };
  if (named != nullptr) return counted_by(named);

  const Columns unique = columns_where(varying, std::mem_fn(&NumberColumn::is_unique));
  const Columns counting = columns_where(unique, std::mem_fn(&NumberColumn::counts_in_ones));
  const NumberColumn* const seconds = seconds_of_clock(columns);
  const auto is_time = [&](const NumberColumn* column) {
    return column == seconds || column->min_digits >= 10 || looks_like_times(*column);
  };
  if (std::ranges::all_of(counting, is_time))
    if (const NumberColumn* const restarted = restarted_counter(varying, seconds))
      return seconds != nullptr ? CounterChoice{.counter = restarted} : counted_by(restarted);
  if (!counting.empty()) {
    CounterChoice choice = best_of(counting);
    if (seconds == nullptr) choice.section = section_along(*choice.counter, varying);
    return choice;
  }
  if (seconds != nullptr) return {};
  const std::vector<Index> order = order_by(varying, count);
  if (const Columns even = columns_where(unique, [](const NumberColumn& column) { return column.step > 0; });
      !even.empty())
    return {.counter = *std::ranges::max_element(even, {}, &NumberColumn::is_whole)};
  for (const NumberColumn* column : varying)
    if (restarts(*column, order) && !unique.empty()) return counted_by(column);
  const NumberColumn* const most = *std::ranges::max_element(varying, {}, &NumberColumn::distinct);
  if (unique.empty()) return most->step > 0 || 3 * most->distinct <= 2 * count ? counted_by(most) : CounterChoice{};
  // A counter that has lost most of its files still steps by one now and then.
  const NumberColumn* const densest = *std::ranges::max_element(
      unique, {}, [](const NumberColumn* column) { return column->is_whole ? column->ones : 0; });
  return {.counter = densest->is_whole && 10 * densest->ones >= count ? densest : nullptr};
}

}  // namespace hst
