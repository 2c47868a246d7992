#include "engine/survey/probe.hpp"

#include <algorithm>
#include <array>

#include "engine/references/references.hpp"
#include "engine/survey/some_rows.hpp"
#include "filters/base/ranges.hpp"
#include "filters/base/thread_pool.hpp"
#include "filters/cpu/cpu_backend.hpp"

namespace hst {

void Probe::for_each(Index tasks, Index bytes, const std::function<void(Index task)>& body) const {
  const Index affordable = std::min(machine_.host_bytes / 4 / bytes, tasks);
  ThreadPool(static_cast<int>(std::clamp<Index>(affordable, 1, machine_.threads)))
      .for_each(tasks, [&](Index task, int thread) {
        if (thread == 0) observer_.throw_if_stopped();  // Only the caller's own thread may ask.
        body(task);
      });
}

std::vector<Sketch> Probe::sketches(const Source& scan, Reference kind) const {
  const SomeRows some(scan, sketched_rows(scan.info().rows));
  const ScanInfo& info = some.info();
  std::vector<Sketch> sketches(kind == Reference::flat ? info.flat_frames() : info.darks);
  for_each(std::ssize(sketches), info.rows * info.columns * bytes_of<float> + info.bytes_per_reader, [&](Index frame) {
    std::vector<float> values(info.rows * info.columns);
    some.read_reference(kind, frame, {0, info.rows}, values);
    for (Index row = 0; row < info.rows; ++row)
      add_to_sketch(sketches[frame], std::span(values).subspan(row * info.columns, info.columns));
  });
  return sketches;
}

std::vector<std::vector<float>> Probe::beam_map(const Source& scan) const {
  const ScanInfo& info = scan.info();
  const Range rows{0, info.rows}, columns{0, info.columns};
  const Index row_bytes = 3 * info.columns * bytes_of<float>;
  const Index band_rows = std::clamp<Index>(machine_.host_bytes / 4 / row_bytes, 1, round_up(8, info.block_rows));
  std::vector<std::vector<float>> map(info.rows, std::vector<float>(ceil_div(info.columns, stretch_columns)));
  for_each(ceil_div(info.rows, band_rows), band_rows * row_bytes + info.bytes_per_reader, [&](Index number) {
    const Range band = rows.piece(number, band_rows);
    std::vector<float> flat(band.size() * info.columns, 1), dark(flat.size(), 0);
    if (input_ == InputKind::counts) scan.read_reference(Reference::flat, info.flats.front().frames / 2, band, flat);
    if (input_ == InputKind::counts && info.darks > 0) scan.read_reference(Reference::dark, 0, band, dark);
    const Index first = band.begin * info.columns;
    for (auto pixel = std::ranges::lower_bound(info.bad_pixels, first);
         pixel != info.bad_pixels.end() && *pixel < band.end * info.columns; ++pixel)
      flat[*pixel - first] = NAN;
    for (Index row = 0; row < band.size(); ++row)
      for (Index stretch = 0; stretch < std::ssize(map.front()); ++stretch) {
        const Range some = columns.piece(stretch, stretch_columns).shifted(row * info.columns);
        float sum = 0;
        for (Index i = some.begin; i < some.end; ++i)
          sum += is_finite(flat[i] - dark[i]) && !is_marker_as_float(flat[i]) ? flat[i] - dark[i] : 0;
        map[band.begin + row][stretch] = sum / static_cast<float>(some.size());
      }
  });
  return map;
}

std::vector<std::optional<float>> Probe::frozen_rows(const Source& scan) const {
  const ScanInfo& info = scan.info();
  std::vector<std::optional<float>> values(info.rows);
  // It is not worth decoding most of a large scan.
  if (4 * info.block_projections > info.projections && info.projections * info.rows * info.columns > gib) return values;
  const std::vector<Index> projections = spread_over({0, info.projections}, 2);
  const Index count = std::ssize(projections), row_bytes = count * info.columns * sample_bytes(info.type);
  const Index band_rows = std::clamp<Index>(machine_.host_bytes / 4 / row_bytes, 1, round_up(64, info.block_rows));
  for_each(ceil_div(info.rows, band_rows), band_rows * row_bytes + info.bytes_per_reader, [&](Index number) {
    const Range band = Range{0, info.rows}.piece(number, band_rows);
    std::vector<std::byte> bytes(band.size() * row_bytes);
    scan.read(projections, band, bytes);
    visit_type(info.type, [&]<class Raw>(Raw) {
      const auto raw = dense_view(reinterpret_cast<const Raw*>(bytes.data()), {count, band.size(), info.columns});
      const auto value_of = [&](Raw one) {
        const auto value = static_cast<float>(one);
        return is_finite(value) && !(input_ == InputKind::counts && is_marker(one)) ? value : INFINITY;
      };
      for (Index row = 0; row < band.size(); ++row) {
        const float first = value_of(raw(0, row, 0));
        const auto is_frozen = [&](Index k) {
          return std::all_of(raw.row(k, row), raw.row(k, row) + info.columns,
                             [&](Raw one) { return value_of(one) == first; });
        };
        if (is_frozen(0) && is_frozen(count - 1)) values[band.begin + row] = first;
      }
    });
  });
  return values;
}

void Probe::look_at(const Source& scan, const std::vector<Index>& projections, std::vector<Index> rows,
                    const Look& look, Average average) const {
  const SomeRows some(scan, std::move(rows));
  const ScanInfo& info = some.info();
  const Range all_rows{0, info.rows};
  const std::unique_ptr<Backend> host = make_cpu_backend(1);
  Arena arena(*host);
  References references(arena, info, input_, all_rows);
  references.load(*host, some, average, true, machine_, observer_);

  const Index frame_bytes = info.rows * info.columns * sample_bytes(info.type);
  // A task takes whole blocks, and enough of them to be worth a read.
  const Index wanted = scan.info().block_rows > 64 ? 1 : std::min(512 * kib / frame_bytes + 1, Index{64});
  const Index together =
      std::clamp<Index>(machine_.host_bytes / 4 / frame_bytes, 1, round_up(wanted, info.block_projections));
  std::vector<Range> tasks;
  for (Index k = 0; k < std::ssize(projections); ++k)
    if (k > 0 && projections[k] / together == projections[k - 1] / together)
      ++tasks.back().end;
    else
      tasks.push_back({k, k + 1});

  const Chain correction({info.rows, info.columns}, input_, true);
  for_each(std::ssize(tasks), (together + 4) * frame_bytes + info.bytes_per_reader, [&](Index task) {
    const Range positions = tasks[task];
    std::vector<std::byte> bytes(positions.size() * frame_bytes);
    some.read(std::span(projections).subspan(positions.begin, positions.size()), all_rows, bytes);
    const AnyConstView raw(bytes.data(), info.type, {positions.size(), info.rows, info.columns});
    const std::unique_ptr<Backend> queue = make_cpu_backend(1);
    Arena own(*queue);
    const ChainRunner runner(own, correction, 1, std::array{info.rows});
    for (Index i = 0; i < positions.size(); ++i) {
      const FlatMix mix = references.mix_for(projections[positions.begin + i]);
      look(positions.begin + i,
           runner.run(references.batch_of(raw.planes({i, i + 1}), all_rows, &mix, {}), {all_rows}));
    }
  });
}

}  // namespace hst
