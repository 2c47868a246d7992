// hst-median: a median filter on each frame of a stack.
#include <cstdio>

#include "io/images/median_file.hpp"
#include "tools/common/console.hpp"
#include "tools/common/image_options.hpp"

namespace hst {
namespace {

void parse_window(std::string_view text, MedianFilter& filter) {
  const std::vector<std::string_view> sides = split(text, ',');
  if (sides.size() > 2) throw UsageError(concat("expected N or ROWS,COLUMNS, not '", text, "'"));
  filter.rows = static_cast<int>(parse_integer(sides.front(), 1, max_median_side));
  filter.columns = static_cast<int>(parse_integer(sides.back(), 1, max_median_side));
  validate(MedianFilter{filter.rows, filter.columns});
}

void run(int argc, const char* const* argv) {
  ImageCall call;
  MedianFilter filter;
  bool bright_only = false, quiet = false;
  CommandLine line("hst-median", "Replaces each pixel of each frame by the median of a window about it.",
                   "  hst-median frame.tif -o smooth.tif --size 5\n"
                   "  hst-median scan.h5::/exchange/data -o clean.h5 --size 3 --threshold 500 --bright-only\n"
                   "  hst-median frames/ -o background/ --size 1,83 --edges reflect");
  line.positional("INPUT", frames_help, call.input);
  line.required("-o,--output", "OUTPUT",
                "Ending in .h5, .hdf5, .nx, .nxs, .tif, .tiff, .zarr, or / for a folder of TIFFs.",
                [&](const std::string& text) { call.output = text; });
  line.required("--size", "N[,M]", "The window: N rows and M columns, or N of both. Each is odd, from 1 to 83.",
                [&](const std::string& text) { parse_window(text, filter); });
  line.option("--edges", edges_names,
              "What lies beyond a frame: its edge pixel (the default), its mirror image with or without the edge "
              "pixel, zeros, or nothing.",
              [&](const std::string& text) { filter.edges = parse_enum<Edges>(text, edges_names); });
  line.option("--threshold", "T", "Replace only pixels that differ from their median by more than T.",
              [&](const std::string& text) {
                filter.replace = Replace::outliers;
                validate(MedianFilter{.threshold = filter.threshold = parse_number(text)});
              });
  line.flag("--bright-only", "With --threshold, replace only pixels above their median, such as zingers.", bright_only);
  add_running_options(line, call, quiet);
  if (!line.parse(argc, argv)) return;
  if (bright_only && filter.replace == Replace::all) throw UsageError("--bright-only needs --threshold; add one");
  if (bright_only) filter.replace = Replace::bright_outliers;

  const FramesInfo info = median_file(call, filter, console_observer("frames", quiet));
  std::puts(concat(call.output, ": ", count_text(info.shape.planes, "frame"), " of ", info.shape.rows, " x ",
                   info.shape.columns, ' ', name_of(info.type), ", window ", filter.rows, " x ", filter.columns)
                .c_str());
}

}  // namespace
}  // namespace hst

int main(int argc, char** argv) {
  return hst::run_command([&] { hst::run(argc, argv); });
}
