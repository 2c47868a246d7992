#include "io/read/scan/file_scan.hpp"

#include <algorithm>
#include <cstring>

#include "io/read/storage/pool.hpp"

namespace hst {
namespace {

struct Workspace {
  Scratch scratch;
  GrowingBuffer samples;
};

template <class Sample>
std::span<Sample> as_samples(Bytes bytes) {
  return {reinterpret_cast<Sample*>(bytes.data()), bytes.size() / sizeof(Sample)};
}

Selection selection_of(const Series& series, std::span<const Index> frames, Range rows) {
  const StackInfo& info = series.stack->info();
  Selection selection{.rows = {{rows.begin, rows.size(), 0}}, .columns = {0, info.shape.columns}};
  for (Index i = 0; i < std::ssize(frames); ++i) {
    if (!Range{0, std::ssize(series.frames)}.contains(frames[i]))
      throw Error(concat(info.name, " has no frame ", frames[i]));
    append(selection.planes, series.frames[frames[i]], i);
  }
  return selection;
}

class FileScanReader : public FileScan {
 public:
  FileScanReader(FoundScan parts, ScanInfo info, std::vector<std::string> files)
      : parts_(std::move(parts)), info_(std::move(info)), files_(std::move(files)) {}

  const ScanInfo& info() const override { return info_; }
  std::vector<std::string> files() const override { return files_; }

  void read(std::span<const Index> projections, Range rows, Bytes out) const override {
    workspaces_.lend(
        [&](Workspace& own) { read_upright(parts_.projections.value, projections, rows, out, own.scratch); });
  }

  bool read_coded(std::span<const Index> projections, Range rows, const AnyView& out,
                  BlockDecoder& decoder) const override {
    if (parts_.flip_rows || parts_.flip_columns || rows.empty() || !Range{0, info_.rows}.contains(rows)) return false;
    const Series& series = parts_.projections.value;
    const Index size = sample_bytes(out.type);
    const Target target{static_cast<std::byte*>(out.data), out.plane_stride * size, out.row_stride * size};
    bool is_offered = false;
    workspaces_.lend([&](Workspace& own) {
      is_offered = series.stack->read_coded(selection_of(series, projections, rows), target, own.scratch, decoder);
    });
    return is_offered;
  }

  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override {
    for (const Series& series : (kind == Reference::flat ? parts_.flats : parts_.darks).value) {
      if (frame < std::ssize(series.frames)) return read_as_floats(series, frame, rows, out);
      frame -= std::ssize(series.frames);
    }
    throw Error(concat(info_.name, " has no such ", kind == Reference::flat ? "flat" : "dark"));
  }

 private:
  void read_as_floats(const Series& series, Index frame, Range rows, std::span<float> out) const {
    workspaces_.lend([&](Workspace& own) {
      visit_type(series.stack->info().type, [&]<class Sample>(Sample) {
        const Bytes bytes = own.samples.get(std::ssize(out) * bytes_of<Sample>);
        read_upright(series, {&frame, 1}, rows, bytes, own.scratch);
        std::ranges::transform(as_samples<Sample>(bytes), out.begin(),
                               [](Sample one) { return static_cast<float>(one); });
      });
    });
  }

  void read_upright(const Series& series, std::span<const Index> frames, Range rows, Bytes out,
                    Scratch& scratch) const {
    const Range stored = parts_.flip_rows ? Range{info_.rows - rows.end, info_.rows - rows.begin} : rows;
    read_series(series, frames, stored, out, scratch);
    if (!parts_.flip_rows && !parts_.flip_columns) return;
    visit_type(series.stack->info().type, [&]<class Sample>(Sample) {
      const Shape shape{std::ssize(frames), rows.size(), info_.columns};
      const View<Sample> view = dense_view(as_samples<Sample>(out).data(), shape);
      for (Index frame = 0; frame < shape.planes; ++frame)
        for (Index row = 0; row < shape.rows; ++row) {
          Sample* const first = view.row(frame, row);
          if (parts_.flip_rows && row < shape.rows / 2)
            std::swap_ranges(first, first + shape.columns, view.row(frame, shape.rows - 1 - row));
          if (parts_.flip_columns) std::reverse(first, first + shape.columns);
        }
    });
  }

  FoundScan parts_;
  ScanInfo info_;
  std::vector<std::string> files_;
  mutable Pool<Workspace> workspaces_;
};

bool is_blank(const Series& series, Index frame, Workspace& own) {
  const StackInfo& info = series.stack->info();
  const Index bytes = sample_bytes(info.type), row_bytes = info.shape.columns * bytes;
  const Index batch = round_up(ceil_div(64 * kib, row_bytes), info.block_rows);
  const Index batches = ceil_div(info.shape.rows, batch);
  // From the middle on, where a frame that is not blank shows it at once.
  for (Index number = 0; number < batches; ++number) {
    const Range rows = Range{0, info.shape.rows}.piece((number + batches / 2) % batches, batch);
    const Bytes samples = own.samples.get(rows.size() * row_bytes);
    read_series(series, {&frame, 1}, rows, samples, own.scratch);
    if (std::memcmp(samples.data(), info.fill.data(), bytes) != 0 ||
        std::memcmp(samples.data(), samples.data() + bytes, samples.size() - bytes) != 0)
      return false;
  }
  return true;
}

}  // namespace

std::unique_ptr<FileScan> make_file_scan(FoundScan parts, ScanInfo info, std::vector<std::string> files) {
  return std::make_unique<FileScanReader>(std::move(parts), std::move(info), std::move(files));
}

void read_series(const Series& series, std::span<const Index> frames, Range rows, Bytes out, Scratch& scratch) {
  const StackInfo& info = series.stack->info();
  const Index row_bytes = info.shape.columns * sample_bytes(info.type);
  if (rows.end < rows.begin || !Range{0, info.shape.rows}.contains(rows) ||
      std::ssize(out) < std::ssize(frames) * rows.size() * row_bytes)
    throw Error(concat("cannot read rows ", rows.begin, ":", rows.end, " of ", count_text(std::ssize(frames), "frame"),
                       " of ", info.name, " into ", out.size(), " bytes"));
  const Selection selection = selection_of(series, frames, rows);
  if (!frames.empty() && !rows.empty())
    series.stack->read(selection, {out.data(), rows.size() * row_bytes, row_bytes}, scratch);
}

Index frames_before_blank_tail(const Series& series) {
  Index blank = std::ssize(series.frames) - 1;
  Workspace own;
  // Decoding a huge chunk has to wait for the budget.
  if (blank < 0 || series.stack->info().bytes_per_reader > 256 * mib || !is_blank(series, blank, own)) return blank + 1;
  for (Index written = -1; blank - written > 1;) {
    const Index middle = (written + blank) / 2;
    (is_blank(series, middle, own) ? blank : written) = middle;
  }
  return blank;
}

}  // namespace hst
