#include "hst/integrator.hpp"

#include <algorithm>

namespace hst {
namespace {

constexpr float* Patterns::*outputs[] = {&Patterns::merged, &Patterns::sum_data, &Patterns::sum_count,
                                         &Patterns::errors};

void validate(const Corrections& corrections, const IntegrationTable& table) {
  for (const auto& [name, size] : {std::pair{"mask", std::ssize(corrections.mask)},
                                   {"dark", std::ssize(corrections.dark)},
                                   {"norm", std::ssize(corrections.norm)}})
    if (size != 0 && size != table.rows * table.columns)
      throw UsageError(concat("the ", name, " has ", count_text(size, "pixel"), ", but the table is for frames of ",
                              table.rows, " x ", table.columns));
  if (!(corrections.delta_dummy >= 0))
    throw UsageError(concat("delta_dummy must be 0 or more, not ", corrections.delta_dummy));
  if (corrections.dark_frames < 1)
    throw UsageError(concat("dark_frames must be 1 or more, not ", corrections.dark_frames));
}

// A masked pixel is one that measures nothing.
std::vector<float> masked_norm(const Corrections& corrections) {
  std::vector<float> norm(corrections.norm.begin(), corrections.norm.end());
  if (norm.empty()) norm.assign(corrections.mask.size(), 1);
  for (Index i = 0; i < std::ssize(corrections.mask); ++i)
    if (corrections.mask[i] != 0) norm[i] = 0;
  return norm;
}

}  // namespace

Integrator::Integrator(Backend& backend, const IntegrationTable& table, const Corrections& corrections)
    : backend_(backend),
      rows_(table.rows),
      columns_(table.columns),
      negative_is_marked_(corrections.negative_is_marked),
      frames_(backend),
      partials_(backend),
      patterns_(backend) {
  validate(corrections, table);
  const auto keep = [&]<class T>(const std::vector<T>& values) -> const T* {
    return values.empty() ? nullptr : constants_.emplace_back(backend.upload(values)).template as<T>();
  };
  job_ = {.dark = keep(std::vector<float>(corrections.dark.begin(), corrections.dark.end())),
          .norm = keep(masked_norm(corrections)),
          .rule = {static_cast<float>(corrections.dummy.value_or(NAN)), static_cast<float>(corrections.delta_dummy),
                   1 / static_cast<float>(corrections.dark_frames)},
          .empty = static_cast<float>(corrections.dummy.value_or(0)),
          .tile_count = std::ssize(table.tiles),
          .segment_count = std::ssize(table.segments),
          .bins = table.bins,
          .tiles = keep(table.tiles),
          .segments = keep(table.segments),
          .places = keep(table.places),
          .coefficients = keep(table.coefficients),
          .first_partials = keep(table.first_partials)};
}

void Integrator::integrate(const AnyConstView& frames, const Patterns& patterns, Memory memory) {
  if (frames.shape.rows != rows_ || frames.shape.columns != columns_)
    throw UsageError(concat("the frames have ", frames.shape.rows, " x ", frames.shape.columns,
                            " pixels, but the table is for ", rows_, " x ", columns_));
  if (frames.data == nullptr && frames.shape.planes > 0) throw UsageError("an integration was given a null pointer");

  // Enough frames to fill a GPU and to share each reading of the table, as far as their scratch stays small.
  const Index scratch_a_frame = (job_.segment_count + job_.bins) * bytes_of<integration::Terms>;
  const bool relayed = ScratchBuffer::is_needed(backend_, memory);
  const Index most = relayed ? std::min<Index>(ScratchBuffer::frames_at_once(frames), 256) : 256;
  const Index at_once = std::clamp<Index>(32 * mib / scratch_a_frame, 1, most);
  for (Range rest{0, frames.shape.planes}; !rest.empty();) {
    const Range planes = rest.piece(0, at_once);
    rest.begin = planes.end;
    Patterns theirs;
    for (const auto output : outputs)
      if (patterns.*output != nullptr) theirs.*output = patterns.*output + planes.begin * job_.bins;
    if (!relayed) {
      integrate_on_device(frames.planes(planes), theirs);
      continue;
    }
    const View<float> room =
        patterns_.room_for(SampleType::float32, {std::ssize(outputs), planes.size(), job_.bins}).as<float>();
    const Patterns ours{room.row(0, 0), room.row(1, 0), room.row(2, 0), room.row(3, 0)};
    integrate_on_device(frames_.upload(frames.planes(planes)), ours);
    for (const auto output : outputs)
      if (theirs.*output != nullptr) backend_.copy({theirs.*output, ours.*output, room.plane_stride * bytes_of<float>});
  }
  if (relayed) backend_.wait();
}

void Integrator::integrate_on_device(const AnyConstView& frames, const Patterns& patterns) {
  const Shape partials{frames.shape.planes, job_.segment_count, bytes_of<integration::Terms>};
  job_.frames = frames;
  job_.rule.counted = integration::CountRange::of(frames.type, negative_is_marked_);
  job_.partials = static_cast<integration::Terms*>(partials_.room_for(SampleType::uint8, partials).data);
  job_.out = patterns;
  backend_.integrate(job_);
}

}  // namespace hst
