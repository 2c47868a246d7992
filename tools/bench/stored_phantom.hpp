// A phantom whose frames are computed beforehand, so that they cost what a file in memory does.
#pragma once

#include <algorithm>
#include <cstring>

#include "engine/phantom/phantom.hpp"
#include "filters/base/thread_pool.hpp"

namespace hst::bench {

class StoredPhantom final : public Source {
 public:
  StoredPhantom(const PhantomSpec& spec, int threads)
      : scan_(spec), frames_(spec.angles_deg.size()), references_(info().flat_frames() + info().darks) {
    ThreadPool pool(threads);
    pool.for_each(info().projections, [&](Index k, int) {
      frames_[k].resize(spec.rows * spec.columns);
      scan_.read(std::array{k}, {0, spec.rows}, std::as_writable_bytes(std::span(frames_[k])));
    });
    pool.for_each(std::ssize(references_), [&](Index k, int) {
      const Index dark = k - info().flat_frames();
      references_[k].resize(spec.rows * spec.columns);
      scan_.read_reference(dark < 0 ? Reference::flat : Reference::dark, dark < 0 ? k : dark, {0, spec.rows},
                           references_[k]);
    });
  }

  const ScanInfo& info() const override { return scan_.info(); }
  void read(std::span<const Index> projections, Range rows, std::span<std::byte> out) const override {
    const std::size_t bytes = out.size() / projections.size();
    for (std::size_t i = 0; i < projections.size(); ++i)
      std::memcpy(&out[i * bytes], &frames_[projections[i]][rows.begin * info().columns], bytes);
  }
  void read_reference(Reference kind, Index frame, Range rows, std::span<float> out) const override {
    const std::vector<float>& stored = references_[kind == Reference::flat ? frame : info().flat_frames() + frame];
    std::copy_n(&stored[rows.begin * info().columns], out.size(), out.begin());
  }

 private:
  PhantomScan scan_;
  std::vector<std::vector<std::uint16_t>> frames_;
  std::vector<std::vector<float>> references_;  // The flats, and then the darks.
};

}  // namespace hst::bench
