// hst-median: a median filter on each frame of a stack.
#include "engine/settings/image_options.hpp"
#include "io/images/median_file.hpp"
#include "tools/common/console.hpp"
#include "tools/common/image_options.hpp"

namespace hst {
namespace {

void run(int argc, const char* const* argv) {
  ImageCall call;
  MedianOptions options;
  bool quiet = false;
  CommandLine line("hst-median", "Replaces each pixel of each frame by the median of a window about it.",
                   "  hst-median frame.tif -o smooth.tif --size 5\n"
                   "  hst-median scan.h5::/exchange/data -o clean.h5 --size 3 --threshold 500 --bright-only\n"
                   "  hst-median frames/ -o background/ --size 1,83 --edges reflect");
  line.positional("INPUT", frames_help, call.input);
  line.required("-o,--output", "OUTPUT",
                "Ending in .h5, .hdf5, .nx, .nxs, .tif, .tiff, .zarr, or / for a folder of TIFFs.",
                [&](const std::string& text) { call.settings.output = text; });
  add_options(line, MedianOptions::table(), options, "size");
  add_running_options(line, call, quiet);
  if (!line.parse(argc, argv)) return;
  const MedianFilter filter = options.filter();

  const FramesInfo info = median_file(call, filter, console_observer("frames", quiet));
  print_result(concat(call.settings.output, ": ", count_text(info.shape.planes, "frame"), " of ", info.shape.rows,
                      " x ", info.shape.columns, ' ', name_of(info.type), ", window ", filter.rows, " x ",
                      filter.columns, '\n'));
}

}  // namespace
}  // namespace hst

int main(int argc, char** argv) {
  return hst::run_command([&] { hst::run(argc, argv); });
}
