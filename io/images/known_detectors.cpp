#include "io/images/known_detectors.hpp"

#include <algorithm>

#include "engine/settings/parse.hpp"

namespace hst {
namespace {

constexpr std::pair<std::string_view, KnownDetector> known_detectors[] = {
    {"eiger500k", {514, 1030, 75}},
    {"eiger1m", {1065, 1030, 75}},
    {"eiger4m", {2167, 2070, 75}},
    {"eiger9m", {3269, 3110, 75}},
    {"eiger16m", {4371, 4150, 75}},
    {"eiger2250k", {512, 512, 75}},
    {"eiger2500k", {512, 1028, 75}},
    {"eiger21m", {1062, 1028, 75}},
    {"eiger21mw", {512, 2068, 75}},
    {"eiger22mw", {512, 4148, 75}},
    {"eiger24m", {2162, 2068, 75}},
    {"eiger29m", {3262, 3108, 75}},
    {"eiger216m", {4362, 4148, 75}},
    {"pilatus100k", {195, 487, 172}},
    {"pilatus200k", {407, 487, 172}},
    {"pilatus300k", {619, 487, 172}},
    {"pilatus300kw", {195, 1475, 172}},
    {"pilatus900k", {619, 1475, 172}},
    {"pilatus900kw", {195, 4439, 172}},
    {"pilatus1m", {1043, 981, 172}},
    {"pilatus2m", {1679, 1475, 172}},
    {"pilatus6m", {2527, 2463, 172}},
    {"pilatus4260k", {530, 513, 150}},
    {"pilatus4260kw", {255, 1033, 150}},
    {"pilatus41m", {1080, 1033, 150}},
    {"pilatus42m", {1630, 1553, 150}},
    {"pilatus44m", {2180, 2073, 150}},
    {"jungfrau1m", {1064, 1030, 75}},
    {"jungfrau4m", {2164, 2068, 75}},
    {"lambda60k|maxipix|maxipix1x1", {256, 256, 55}},
    {"lambda250k|maxipix2x2", {516, 516, 55}},
    {"lambda750k", {516, 1556, 55}},
    {"lambda2m", {1556, 1556, 55}},
    {"lambda75m|lambda7m5", {2596, 2596, 55}},
    {"lambda9m", {3868, 3227, 55}},
    {"lambda10m", {2596, 4676, 55}},
    {"maxipix5x1", {256, 1296, 55}},
    {"perkin|perkindetector|perkinelmer", {4096, 4096, 100}},
    {"pixium|pixium4700|pixium4700detector|thaleselectronics", {1910, 2480, 154}},
    {"dexela2923", {3888, 3072, 75}},
    {"condor|fairchild|fairchildcondor48690", {4096, 4096, 15}},
    {"titan|titan2kx2k|agilenttitan|oxdtitan", {2048, 2048, 60}},
    {"frelon", {2048, 2048, 50}},
    {"apex2|apexii|bruker", {1024, 1024, 120}},
    {"hf9m|hf94m", {3072, 3072, 150}},
    {"basler|aca1300", {966, 1296, 3.75}},
    {"mar555", {3072, 2560, 139}},
    {"mar133|rayonix133", {4096, 4096, 32}},
    {"mar165|rayonixsx165", {4096, 4096, 39.5}},
    {"mar225|rayonixmx225", {6144, 6144, 36.621}},
    {"mar300|rayonixmx300", {8192, 8192, 36.621}},
    {"rayonixmx325", {8192, 8192, 39.673}},
    {"rayonixsx200", {4096, 4096, 48}},
    {"rayonixsx30hs", {1920, 1920, 15.625}},
    {"rayonixsx85hs", {1920, 1920, 44.2708}},
    {"rayonixlx170|rayonixlx170hs", {1920, 3840, 44.2708}},
    {"rayonixmx170|rayonixmx170hs", {3840, 3840, 44.2708}},
    {"rayonixlx255|rayonixlx255hs|rayonixlx225hs", {1920, 5760, 44.2708}},
    {"rayonixmx225hs", {5760, 5760, 39.0625}},
    {"rayonixmx300hs", {7680, 7680, 39.0625}},
    {"rayonixmx340hs", {7680, 7680, 44.2708}},
    {"rayonixmx425hs", {9600, 9600, 44.2708}}};

}  // namespace

std::optional<KnownDetector> known_detector(std::string name) {
  // The sensor's material changes no size.
  if (const std::size_t sensor = name.find("cdte"); sensor != std::string::npos) name.erase(sensor, 4);
  for (const auto& [names, detector] : known_detectors)
    if (std::ranges::count(split(names, '|'), name) > 0) return detector;
  return std::nullopt;
}

}  // namespace hst
