#include "tests/support/backend.hpp"

#include <cstdio>
#include <cstdlib>

#include "engine/devices/open_device.hpp"
#include "filters/cpu/cpu_backend.hpp"

namespace hst::test {
namespace {

std::vector<std::shared_ptr<Backend>> open_variants() {
  std::vector<std::shared_ptr<Backend>> variants;
  if (!is_gpu_run()) {
    constexpr int threads = 3;  // It divides no size evenly.
    for (const Isa isa : {Isa::avx512, Isa::avx2, Isa::baseline})
      if (isa <= best_isa()) variants.push_back(make_cpu_backend(threads, isa));
    return variants;
  }
  try {
    variants.push_back(open_backend(std::getenv("HST_TEST_DEVICE")));
  } catch (const Error& error) {
    std::printf("skipped: the GPU tests (%s)\n", error.what());
    std::fflush(stdout);
    std::_Exit(77);
  }
  return variants;
}

}  // namespace

const std::vector<std::shared_ptr<Backend>>& backend_variants() {
  static const std::vector<std::shared_ptr<Backend>> variants = open_variants();
  return variants;
}

bool is_gpu_run() {
  const char* name = std::getenv("HST_TEST_DEVICE");
  return name != nullptr && name != std::string_view("cpu");
}

Backend& backend() { return *backend_variants().front(); }

const std::string& device_name() {
  static const std::string name = backend().device().is_gpu ? "cuda" : "cpu";
  return name;
}

int random_cases(int count) {
  const char* thinning = std::getenv("HST_TEST_THINNING");
  return thinning == nullptr ? count : static_cast<int>(ceil_div(count, std::stoi(thinning)));
}

std::vector<float> white_noise(Index count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() >> 8) * 0x1p-23F - 1;
  return values;
}

}  // namespace hst::test
