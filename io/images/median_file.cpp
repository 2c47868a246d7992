#include "io/images/median_file.hpp"

#include "engine/devices/open_device.hpp"
#include "engine/images/frame_median.hpp"
#include "io/write/publish/open_output.hpp"

namespace hst {

FramesInfo median_file(const ImageCall& call, const MedianFilter& filter, const Observer& observer) {
  validate(filter);
  const std::unique_ptr<Frames> frames = open_frames(call.input, observer);
  const FramesInfo& info = frames->info();
  const VolumeInfo volume{.shape = info.shape, .type = info.type, .slice_numbers = {0, info.shape.planes}};
  const auto output = open_output(
      {.name = call.output, .inputs = info.files, .overwrite = call.overwrite, .single_image = info.single_image},
      observer);
  const FrameStream stream(*frames, volume.slice_bytes(), call);
  const std::unique_ptr<Backend> backend = open_backend(call.device, call.threads, observer);
  FrameMedian median(*backend, filter);

  output->begin(volume);
  stream.run(
      *backend,
      [&](const AnyConstView& in, std::byte* out) {
        median.apply(in, {out, in.type, in.shape}, Memory::host);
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
