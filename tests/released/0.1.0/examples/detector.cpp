// A simulated detector feeds the live engine, while a display follows a rod that grows denser as it turns.
#include <chrono>
#include <cstdio>
#include <future>
#include <hst/hst.hpp>
#include <thread>
#include <vector>

#include "rod.h"

using namespace std::chrono_literals;

constexpr hst::Index rows = 16, columns = ROD_COLUMNS, half_turn = 180;

void run_detector(hst::Live& live) {
  std::vector<std::uint16_t> pixels(rows * columns, 0);
  const auto frame = hst::dense_view(pixels.data(), {1, rows, columns});
  live.push_darks(frame);
  rod_frame(0, 0, rows, pixels.data());
  live.push_flats(frame);
  for (hst::Index k = 0; k < 4 * half_turn; ++k) {
    const double angle = 180.0 * static_cast<double>(k) / half_turn;
    rod_frame(angle, k < 2 * half_turn ? 0.01 : 0.02, rows, pixels.data());
    live.push(frame, {&angle, 1});
    std::this_thread::sleep_for(1ms);
  }
}

int main() try {
  hst::Settings settings;
  settings.center = ROD_CENTER;
  hst::Live live({.rows = rows, .columns = columns, .window = half_turn}, settings);
  auto detector = std::async(std::launch::async, run_detector, std::ref(live));

  const hst::Cut cuts[] = {hst::Cut::across(0, 8), hst::Cut::across(1, ROD_ROW), hst::Cut::across(2, ROD_COLUMN)};
  std::vector<float> pixels(3 * columns * columns);
  const hst::View<float> images = hst::dense_view(pixels.data(), {3, columns, columns});
  for (bool ended = false; !ended;) {
    ended = detector.wait_for(100ms) == std::future_status::ready;
    const hst::LiveStatus status = live.slices(cuts, images);
    std::printf("%4ld projections: attenuation %.4f\n", static_cast<long>(status.processed),
                images(0, ROD_ROW, ROD_COLUMN));
  }
  detector.get();
  return std::abs(images(1, 8, ROD_COLUMN) / 0.02 - 1) < 0.02 ? 0 : 1;
} catch (const hst::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
