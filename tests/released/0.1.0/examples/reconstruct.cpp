// Reconstructs scan after scan from memory, with one engine.
#include <cmath>
#include <cstdio>
#include <hst/hst.hpp>
#include <vector>

#include "rod.h"

int main() try {
  const hst::Shape shape{180, 8, ROD_COLUMNS};  // Projections, rows, columns.
  std::vector<std::uint16_t> counts(shape.size()), flat(shape.rows * shape.columns, ROD_FLAT);
  std::vector<double> angles(shape.planes);
  const hst::Scan scan{.projections = hst::dense_view(counts.data(), shape),
                       .angles_deg = angles,
                       .flats = hst::dense_view(flat.data(), {1, shape.rows, shape.columns})};

  hst::Settings settings;  // It has no centre, so the engine finds the axis.
  hst::set(settings, "filter", "shepp-logan");
  hst::Engine engine(settings);
  std::vector<float> values(shape.rows * shape.columns * shape.columns);
  const hst::View<float> volume = hst::dense_view(values.data(), {shape.rows, shape.columns, shape.columns});

  for (const double attenuation : {0.01, 0.02}) {
    for (hst::Index k = 0; k < shape.planes; ++k) {
      angles[k] = static_cast<double>(k);
      rod_frame(angles[k], attenuation, shape.rows, &counts[k * shape.rows * shape.columns]);
    }
    const hst::Report report = engine.reconstruct(scan, volume);
    const float found = volume(4, ROD_ROW, ROD_COLUMN);
    std::printf("%s: axis at %.2f, attenuation %.4f\n", engine.device().c_str(), report.center, found);
    if (!(std::abs(found / attenuation - 1) < 0.02)) return 1;
  }
} catch (const hst::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
