// The small datasets that describe a scan.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "io/read/layouts/layout.hpp"

namespace hst {

// All values of a dataset, with NaN for those that were never written. Its files are added to the scan's.
std::vector<double> read_numbers(const h5::Node& dataset, FoundScan& scan);

StatedAngles read_angles(const h5::Node& dataset, FoundScan& scan);

// The frames at each angle, if the dataset is [angle, exposure, row, column].
Index exposures_in(const h5::Node& dataset);
std::vector<double> each_repeated(const std::vector<double>& values, Index times);

// Empty if it is no unit of length.
std::optional<double> micrometres_in(std::string_view unit);

// Empty if it is no unit of time.
std::optional<double> seconds_in(std::string_view unit);

// The median of the finite values.
std::optional<double> typical(std::vector<double> values);

// Reads what a scan can do without. Something absent, unreadable or that is a placeholder gives nothing.
class Metadata {
 public:
  Metadata(h5::Node group, FoundScan& scan) : group_(std::move(group)), scan_(scan) {}

  std::vector<double> numbers(std::string_view path) const;
  // The typical value of an array.
  std::optional<double> number(std::string_view path) const { return typical(numbers(path)); }
  std::string unit(std::string_view path) const;

  // `assumed_unit` holds where the dataset states none.
  std::optional<double> pixel_size_um(std::string_view path, std::string_view assumed_unit) const;
  std::optional<double> distance_m(std::string_view path, std::string_view assumed_unit) const;
  std::optional<double> energy_kev(std::string_view path, std::string_view assumed_unit) const;
  // Above 0.
  std::optional<double> seconds(std::string_view path) const;

 private:
  h5::Node group_;
  FoundScan& scan_;
};

// Nothing, if no instrument has such a value.
std::optional<double> believable_pixel_size(std::optional<double> um);
std::optional<double> believable_energy(std::optional<double> kev);

inline std::optional<double> first_of(std::initializer_list<std::optional<double>> candidates) {
  for (const std::optional<double>& candidate : candidates)
    if (candidate) return candidate;
  return std::nullopt;
}

}  // namespace hst
