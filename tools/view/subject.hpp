// What the viewer shows: a scan, which it reconstructs, or a finished volume.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hst/observer.hpp"
#include "hst/settings.hpp"
#include "io/base/json_text.hpp"

namespace hst::view {

// The second and third are cuts across the slices, through a row and through a column.
enum class ViewKind { slice, row, column, projection, sinogram };
inline constexpr std::string_view view_names = "slice|row|column|projection|sinogram";

// A place in the whole volume and in the scan, or their sizes.
struct Place {
  Index volume = 0, slice = 0, row = 0, column = 0, projection = 0;

  // What is below 0 becomes the middle, or for a volume or a projection the first.
  Place within(const Place& sizes) const {
    const auto fit = [](Index at, Index size, Index usual) {
      return clamped<Index>(at < 0 ? usual : at, 0, std::max<Index>(size - 1, 0));
    };
    return {fit(volume, sizes.volume, 0), fit(slice, sizes.slice, sizes.slice / 2), fit(row, sizes.row, sizes.row / 2),
            fit(column, sizes.column, sizes.column / 2), fit(projection, sizes.projection, 0)};
  }
};

struct PictureRequest {
  ViewKind view = ViewKind::slice;
  Place at;
  Index coarseness = 1;  // A subject may give finer.
  Settings settings;
};

struct Picture {
  Index rows = 0, columns = 0;
  std::vector<float> values;
  Index step_down = 1, step_across = 1;  // Voxels to a pixel.
  Place at, sizes;
  std::string units;
  std::optional<double> voxel_size_um;
  double slice_pitch = 1;  // In voxels.
  std::vector<std::string> warnings, notes;
  std::vector<std::pair<std::string, std::string>> found;  // Settings that were searched for, with their values.
};

class Subject {
 public:
  virtual ~Subject() = default;

  // Any thread may call it at any time.
  virtual Json state() const = 0;

  // One thread at a time calls these two. The second comes several times a second.
  virtual Picture picture(const PictureRequest& request, const std::function<bool()>& should_stop) = 0;
  virtual void keep_up() {}

  // The scan's name, and the settings with which to make its whole volume. It throws if that cannot be done.
  virtual std::pair<std::string, Settings> whole_job(const Settings& settings) const = 0;
};

}  // namespace hst::view
