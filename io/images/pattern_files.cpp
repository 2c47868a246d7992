#include "io/images/pattern_files.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "hst/reconstruct.hpp"
#include "io/base/paths.hpp"
#include "io/write/formats/hdf5_writing.hpp"
#include "io/write/formats/nexus_axes.hpp"
#include "io/write/publish/staged_file.hpp"
#include "io/write/publish/target.hpp"

namespace hst {
namespace {

using h5::Handle;

constexpr Index format_version = 1;

// A line for each bin, with a column or two for each frame.
class TextFile final : public PatternFile {
 public:
  static constexpr Index most_values = 10'000'000;

  TextFile(const OutputRequest& request, bool with_errors, const Observer& observer)
      : staged_(request, observer), columns_a_frame_(with_errors ? 2 : 1) {}

  void begin(const PatternsInfo& info) override {
    info_ = info;
    values_.resize(info.frames * columns_a_frame_ * info.radial.size());
    path_ = staged_.begin(std::ssize(values_) * std::ssize(std::string_view(" 0")));  // The least that it can take.
  }

  void write(Index first_frame, View<const float> patterns) override {
    for (Index frame = 0; frame < patterns.shape.planes; ++frame)
      for (Index column = 0; column < columns_a_frame_; ++column)
        std::copy_n(patterns.row(frame, column == 0 ? intensity_row : errors_row), patterns.shape.columns,
                    &values_[((first_frame + frame) * columns_a_frame_ + column) * patterns.shape.columns]);
  }

  void finish() override {
    std::string text = concat("# hst ", version(), ", format ", format_version, "\n# ", info_.settings, "\n# ",
                              info_.radial_name, " (", info_.radial_unit, "), intensity",
                              columns_a_frame_ == 2 ? ", error" : "", info_.frames > 1 ? " of each frame\n" : "\n");
    for (std::size_t bin = 0; bin < info_.radial.size(); ++bin) {
      text += to_text(static_cast<float>(info_.radial[bin]));
      for (std::size_t i = bin; i < values_.size(); i += info_.radial.size()) text += concat(' ', values_[i]);
      text += '\n';
    }
    try {
      paths::replace_file(path_, text);
    } catch (const SystemError& error) {
      throw SystemError("cannot write " + staged_.name(), error.code());
    }
    staged_.publish();
  }

 private:
  StagedFile staged_;
  Index columns_a_frame_;
  PatternsInfo info_;
  std::string path_;
  std::vector<float> values_;
};

class Hdf5File : public PatternFile {
 public:
  Hdf5File(const OutputRequest& request, const Observer& observer) : staged_(request, observer) {}

  void finish() override {
    const h5::Writer h5 = writer();
    for (Handle& stack : stacks_) h5.close(stack);
    h5.close(file_);
    staged_.publish();
  }

 protected:
  // It holds HDF5's lock, which the readers need too, so it is made anew for each piece of work.
  h5::Writer writer() const { return h5::Writer(staged_.name()); }

  const Handle& create(Index values) { return file_ = writer().file(staged_.begin(values * bytes_of<float>)); }

  // Stacks are numbered as they are added.
  const Handle& add_stack(const Handle& group, const char* name, const std::vector<hsize_t>& sizes) {
    const h5::Writer h5 = writer();
    return stacks_.emplace_back(h5.own(
        H5Dcreate2(group.get(), name, H5T_IEEE_F32LE, h5.space(sizes).get(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
  }

  // Writes whole items of a stack, from number `first` on.
  void write_items(int stack, Index first, const std::vector<hsize_t>& sizes, const std::vector<float>& values) const {
    const h5::Writer h5 = writer();
    const Handle place = h5.own(H5Dget_space(stacks_[stack].get()));
    const hsize_t start[] = {narrow<hsize_t>(first), 0, 0};
    h5.check(H5Sselect_hyperslab(place.get(), H5S_SELECT_SET, start, nullptr, sizes.data(), nullptr));
    h5.check(H5Dwrite(stacks_[stack].get(), H5T_NATIVE_FLOAT, h5.space(sizes).get(), place.get(), H5P_DEFAULT,
                      values.data()));
  }

  void add_radial(const Handle& group, const PatternsInfo& info) const {
    write_radial(writer(), group, {info.radial_name, info.radial_unit, info.radial});
  }

  void add_process(const Handle& parent, const PatternsInfo& info) const {
    const h5::Writer h5 = writer();
    const Handle process = h5.group(parent, "process", "NXprocess");
    h5.dataset(process, "program", "hst");
    h5.dataset(process, "version", std::string(version()));
    h5.dataset(process, "format_version", format_version);
    for (const auto& [name, type, text] :
         {std::tuple{"settings", "application/json", info.settings}, {"poni", "text/plain", info.poni}}) {
      const Handle note = h5.group(process, name, "NXnote");
      h5.dataset(note, "type", type);
      h5.dataset(note, "data", text);
    }
  }

 private:
  StagedFile staged_;
  Handle file_;
  std::vector<Handle> stacks_;
};

class NexusFile final : public Hdf5File {
 public:
  using Hdf5File::Hdf5File;

  void begin(const PatternsInfo& info) override {
    const h5::Writer h5 = writer();
    const Handle& file = create(info.frames * pattern_rows * std::ssize(info.radial));
    const Handle entry = h5.group(file, "entry", "NXentry"), data = h5.group(entry, "data", "NXdata");
    h5.attribute(file, "default", "entry");
    h5.attribute(entry, "default", "data");
    h5.attribute(data, "signal", "intensity");
    h5.attribute(data, "axes", std::vector{".", "radial"});
    add_radial(data, info);
    add_process(entry, info);
    for (const char* name : {"intensity", "count", "errors"})
      h5.attribute(add_stack(data, name, {narrow<hsize_t>(info.frames), info.radial.size()}), "interpretation",
                   "spectrum");
  }

  void write(Index first_frame, View<const float> patterns) override {
    const auto [frames, rows, bins] = patterns.shape;
    std::vector<float> values(frames * bins);
    for (int row = 0; row < rows; ++row) {
      for (Index frame = 0; frame < frames; ++frame) std::copy_n(patterns.row(frame, row), bins, &values[frame * bins]);
      write_items(row, first_frame, {narrow<hsize_t>(frames), narrow<hsize_t>(bins)}, values);
    }
  }
};

// Data Exchange, with a detector row for each bin and a column for each position.
class SinogramFile final : public Hdf5File {
 public:
  SinogramFile(const OutputRequest& request, const SinogramScan& scan, const Observer& observer)
      : Hdf5File(request, observer), scan_(scan) {}

  void begin(const PatternsInfo& info) override {
    const h5::Writer h5 = writer();
    const Handle& file = create(info.frames * std::ssize(info.radial));
    const Handle exchange = h5.group(file, "exchange", "NXcollection");
    h5.dataset(file, "implements", "exchange:process");
    std::vector<double> angles(scan_.angles);
    for (Index i = 0; i < scan_.angles; ++i)
      angles[i] = scan_.angles_deg.low + i * (scan_.angles_deg.high - scan_.angles_deg.low) / scan_.angles;
    h5.attribute(h5.dataset(exchange, "theta", angles), "units", "degrees");
    add_radial(exchange, info);
    add_process(file, info);
    const Handle& data =
        add_stack(exchange, "data", {angles.size(), info.radial.size(), narrow<hsize_t>(scan_.positions)});
    h5.attribute(data, "axes", "theta:y:x");
    h5.attribute(data, "input", "attenuation");
    if (info.monitor.empty()) return;
    const double mean =
        std::accumulate(info.monitor.begin(), info.monitor.end(), 0.0) / static_cast<double>(info.frames);
    h5.attribute(data, "mean_monitor", mean);
    for (const double reading : info.monitor) factors_.push_back(static_cast<float>(mean / reading));
  }

  void write(Index first_frame, View<const float> patterns) override {
    const Index bins = patterns.shape.columns;
    for (Index frame = 0; frame < patterns.shape.planes; ++frame) {
      const Index angle = (first_frame + frame) / scan_.positions, step = (first_frame + frame) % scan_.positions;
      const Index position = scan_.is_snake && angle % 2 == 1 ? scan_.positions - 1 - step : step;
      const float factor = factors_.empty() ? 1 : factors_[first_frame + frame];
      Projection& projection = unfinished_[angle];
      projection.values.resize(bins * scan_.positions);
      // A dummy would be reconstructed as if it had been measured.
      for (Index bin = 0; bin < bins; ++bin)
        projection.values[bin * scan_.positions + position] =
            patterns(frame, count_row, bin) > 0 ? factor * patterns(frame, intensity_row, bin) : 0;
      if (++projection.positions < scan_.positions) continue;
      write_items(0, angle, {1, narrow<hsize_t>(bins), narrow<hsize_t>(scan_.positions)}, projection.values);
      unfinished_.erase(angle);
    }
  }

 private:
  struct Projection {
    std::vector<float> values;
    Index positions = 0;
  };

  SinogramScan scan_;
  std::vector<float> factors_;  // They bring each frame to the mean beam.
  std::map<Index, Projection> unfinished_;
};

}  // namespace

std::unique_ptr<PatternFile> open_pattern_file(const OutputRequest& request, Index values,
                                               const std::optional<SinogramScan>& sinograms, const Observer& observer) {
  if (is_hdf5_name(request.name)) {
    if (sinograms) return std::make_unique<SinogramFile>(request, *sinograms, observer);
    return std::make_unique<NexusFile>(request, observer);
  }
  const std::string extension = request.name.ends_with('/') ? "" : paths::extension_of(request.name);
  if (extension != ".xy" && extension != ".xye")
    throw UsageError(concat("--output '", request.name,
                            "' names no format; end it in .h5, .hdf5, .nx or .nxs for HDF5, or .xy or .xye for text"));
  if (sinograms) throw UsageError(concat("--sinograms writes HDF5, and ", request.name, " is text; end it in .h5"));
  if (values > TextFile::most_values)
    throw UsageError(concat("--output ", request.name, ": ", values, " intensities are more than the ",
                            TextFile::most_values, " of a text file; end it in .h5"));
  return std::make_unique<TextFile>(request, extension == ".xye", observer);
}

}  // namespace hst
