// A small scan in memory, for the tests of the public interfaces.
#pragma once

#include "engine/phantom/phantom.hpp"
#include "hst/hst.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"

namespace hst::test::ball {

inline constexpr Index count = 90, rows = 22, columns = 47;
inline constexpr Shape scan_shape{count, rows, columns}, volume_shape{rows, columns, columns};
inline constexpr double center = 23.4, mu = 0.02;

// A ball of radius 7 at slice 12.5, row 27, column 29.
struct Frames {
  explicit Frames(double tilt_deg = 0, double attenuation = mu)
      : angles(even_angles(count, tilt_deg == 0 ? 180 : 360)),
        phantom({{{6, -4, 2, 7, attenuation}}, rows, columns, angles, {center, (rows - 1) / 2.0, tilt_deg}}) {
    for (Index k = 0; k < count; ++k)
      phantom.read({&k, 1}, {0, rows},
                   std::as_writable_bytes(std::span(counts).subspan(k * rows * columns, rows * columns)));
  }

  View<const std::uint16_t> projections() const { return dense_view(counts.data(), scan_shape); }
  Scan scan() const {
    return {projections(), angles, dense_view(flat.data(), {1, rows, columns}),
            dense_view(dark.data(), {1, rows, columns})};
  }
  void feed(Live& live) const {
    live.push_darks(scan().darks);
    live.push_flats(scan().flats);
    live.push(projections(), angles);
  }

  std::vector<double> angles;
  PhantomScan phantom;
  std::vector<std::uint16_t> counts = std::vector<std::uint16_t>(scan_shape.size());
  std::vector<float> flat = std::vector<float>(rows * columns, 40000), dark = std::vector<float>(rows * columns, 100);
};

struct Volume {
  explicit Volume(const Shape& shape = volume_shape)
      : values(shape.size(), NAN), view(dense_view(values.data(), shape)) {}
  std::vector<float> values;
  View<float> view;
};

inline Settings plain() {
  Settings settings;
  settings.device = device_name();
  settings.center = center;
  settings.projector = Projector::exact;
  return settings;
}

inline Volume offline(const Frames& frames, const Settings& settings = plain()) {
  Engine engine(settings);
  Volume volume(engine.volume_shape(frames.scan()));
  engine.reconstruct(frames.scan(), volume.view);
  return volume;
}

}  // namespace hst::test::ball
