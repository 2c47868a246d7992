#pragma once

#include <memory>

#include "io/read/layouts/layout.hpp"
#include "io/read/scan/open_scan.hpp"

namespace hst {

// Serves the frames of a scan whose parts have been checked.
std::unique_ptr<FileScan> make_file_scan(FoundScan parts, ScanInfo info, std::vector<std::string> files);

// Fills `out` as [frame][row][column] with these frames of the series, and refuses any outside it.
void read_series(const Series& series, std::span<const Index> frames, Range rows, Bytes out, Scratch& scratch);

// How many of a series' frames come before an unbroken tail of frames that hold nothing but the fill value. A writer
// that stops early leaves such a tail in a contiguous dataset, or in its last chunk, and no other trace.
Index frames_before_blank_tail(const Series& series);

}  // namespace hst
