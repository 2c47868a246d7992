#include "tools/view/volume_subject.hpp"

#include <nlohmann/json.hpp>

#include "engine/devices/caller_arrays.hpp"
#include "filters/base/thread_pool.hpp"
#include "io/picture/captions.hpp"

namespace hst::view {
namespace {

class VolumeSubject final : public Subject {
 public:
  VolumeSubject(std::string name, VolumeFile file, int threads)
      : name_(std::move(name)), file_(std::move(file)), threads_(threads) {}

  Json state() const override {
    return {{"name", name_},
            {"kind", "volume"},
            {"revision", 0},
            {"details", concat(shape_text(file_.volume), ' ', name_of(file_.volume.type))}};
  }

  Picture picture(const PictureRequest& request, const std::function<bool()>& should_stop) override {
    if (request.view > ViewKind::column) throw UsageError("a volume has no projections");
    const VolumeInfo& volume = file_.volume;
    Picture picture{.sizes = {volume.volumes(), volume.slices_a_volume(), volume.shape.rows, volume.shape.columns},
                    .units = volume.units,
                    .voxel_size_um = volume.voxel_size_um,
                    .slice_pitch = static_cast<double>(volume.slice_numbers.step)};
    picture.at = request.at.within(picture.sizes);
    request.view == ViewKind::slice ? read_slice(picture) : read_cut(request, picture, should_stop);
    if (const auto& scale = volume.scale)
      for (float& value : picture.values) value = static_cast<float>(value * scale->factor + scale->offset);
    return picture;
  }

  std::pair<std::string, Settings> whole_job(const Settings& /*settings*/) const override {
    throw UsageError(name_ + " is a volume already");
  }

 private:
  std::vector<std::byte> read(const Place& at, Index slice, Range rows) const {
    std::vector<std::byte> samples(rows.size() * file_.volume.row_bytes());
    file_.planes->read(std::array{at.volume * file_.volume.slices_a_volume() + slice}, rows, samples);
    return samples;
  }

  void read_slice(Picture& picture) {
    picture.rows = picture.sizes.row;
    picture.columns = picture.sizes.column;
    picture.values.resize(picture.rows * picture.columns);
    const Index band = round_up(128, file_.planes->info().block_rows);
    threads_.for_each(ceil_div(picture.rows, band), [&](Index number, int) {
      const Range rows = Range{0, picture.rows}.piece(number, band);
      const std::vector<std::byte> samples = read(picture.at, picture.at.slice, rows);
      to_floats({samples.data(), file_.volume.type, {1, rows.size(), picture.columns}},
                &picture.values[rows.begin * picture.columns]);
    });
  }

  // A column is in every row, so of a large volume only some slices are read for it.
  void read_cut(const PictureRequest& request, Picture& picture, const std::function<bool()>& should_stop) {
    const VolumeInfo& volume = file_.volume;
    const bool is_row = request.view == ViewKind::row;
    const Range rows = is_row ? Range{picture.at.row, picture.at.row + 1} : Range{0, picture.sizes.row};
    const Index bytes =
        picture.sizes.slice * std::max(rows.size(), file_.planes->info().block_rows) * volume.row_bytes();
    picture.step_down = ceil_div(bytes, 4 * gib) * request.coarseness;
    picture.rows = ceil_div(picture.sizes.slice, picture.step_down);
    picture.columns = is_row ? picture.sizes.column : picture.sizes.row;
    picture.values.resize(picture.rows * picture.columns);
    threads_.for_each(picture.rows, [&](Index number, int) {
      if (should_stop()) throw Cancelled();
      const std::vector<std::byte> samples = read(picture.at, number * picture.step_down, rows);
      const Index first = is_row ? 0 : picture.at.column * sample_bytes(volume.type);
      AnyConstView line(&samples[first], volume.type, {1, rows.size(), is_row ? picture.columns : 1});
      line.row_stride = volume.shape.columns;
      to_floats(line, &picture.values[number * picture.columns]);
    });
  }

  std::string name_;
  VolumeFile file_;
  ThreadPool threads_;
};

}  // namespace

std::unique_ptr<Subject> volume_subject(const std::string& name, VolumeFile file, int threads) {
  return std::make_unique<VolumeSubject>(name, std::move(file), threads);
}

}  // namespace hst::view
