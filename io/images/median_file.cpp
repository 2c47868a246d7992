#include "io/images/median_file.hpp"

#include "engine/devices/budgets.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/images/frame_pass.hpp"
#include "io/images/frame_source.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

FramesInfo median_file(const ImageCall& call, const MedianFilter& filter, const Observer& observer) {
  validate(filter);
  const std::unique_ptr<Frames> frames = open_frames(call.input, observer);
  const FramesInfo& info = frames->info();
  const VolumeInfo volume{.shape = info.shape, .type = info.type, .slice_numbers = {0, info.shape.planes}};
  const auto output = open_output({.name = call.settings.output,
                                   .inputs = info.files,
                                   .overwrite = call.settings.overwrite,
                                   .single_image = info.single_image},
                                  observer);
  const std::unique_ptr<Backend> backend = open_backend(call.settings.device, call.threads(), observer);
  const FrameSource source(*frames);
  const FramePass pass(source, volume.slice_bytes(), machine_of(std::array{backend.get()}, Budgets::of(call.settings)));

  output->begin(volume);
  pass.run(
      *backend,
      [&](const AnyConstView& in, std::byte* out) {
        backend->median({in, {out, in.type, in.shape}, filter});
      },
      [&](Range numbers, const std::byte* samples) {
        for (Index number = numbers.begin; number < numbers.end; ++number, samples += volume.slice_bytes())
          output->write(number, {0, info.shape.rows}, {samples, samples + volume.slice_bytes()});
      },
      observer);
  output->finish();
  return info;
}

}  // namespace hst
