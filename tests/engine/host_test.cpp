// What hst takes from the program and the machine that it runs in, and what it leaves alone.
#include "engine/devices/host.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <future>

#include "engine/api/memory_volume.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/phantom/phantom.hpp"
#include "hst/hst.hpp"
#include "tests/support/backend.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folders.hpp"

namespace hst::test {
namespace {

TEST_CASE("free memory ends at the lowest limit of any cgroup above the process") {
  const ScratchFolder system;
  const auto put = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(system / name).parent_path());
    std::ofstream(system / name) << text << '\n';
  };
  put("proc/meminfo", "MemAvailable: 100 kB");
  put("proc/self/cgroup", "0::/job/step");
  put("sys/fs/cgroup/job/step/memory.high", "max");
  CHECK(free_host_bytes(system.path()) == 102400);
  put("sys/fs/cgroup/job/step/memory.max", "90000");
  CHECK(free_host_bytes(system.path()) == 90000);
  put("sys/fs/cgroup/job/memory.high", "50000");
  put("sys/fs/cgroup/job/memory.current", "8000");
  put("sys/fs/cgroup/job/memory.stat", "anon 5000\ninactive_file 3000");
  CHECK(free_host_bytes(system.path()) == 45000);
}

TEST_CASE("only a display or 3D controller of NVIDIA's counts as its GPU") {
  const ScratchFolder system;
  const auto plug = [&](const std::string& slot, const char* vendor, const char* kind) {
    const std::string device = system / ("sys/bus/pci/devices/" + slot);
    std::filesystem::create_directories(device);
    std::ofstream(device + "/vendor") << vendor << '\n';
    std::ofstream(device + "/class") << kind << '\n';
    return has_nvidia_gpu(system.path());
  };
  CHECK_FALSE(has_nvidia_gpu(system.path()));
  CHECK_FALSE(plug("graphics", "0x1002", "0x030000"));
  CHECK_FALSE(plug("bridge", "0x10de", "0x068000"));
  CHECK(plug("gpu", "0x10de", "0x030200"));
}

TEST_CASE("a thread that has chosen no GPU has none afterwards") {
  if (device_name() == "cpu") {
    WARN("skipped: it needs a GPU");
    return;
  }
  const std::vector<std::string> uuids = visible_gpus();
  REQUIRE_FALSE(uuids.empty());
  CHECK(uuids.back() != std::string(16, '\0'));
  const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY), dlclose);
  const auto get_current = reinterpret_cast<int (*)(void**)>(dlsym(driver.get(), "cuCtxGetCurrent"));

  const auto context_left = [&] {
    Settings settings;
    settings.device = concat("cuda:", uuids.size() - 1);
    settings.tilt_deg = 20;  // For a texture.
    MemoryVolume volume;
    const PhantomScan scan({grainy_plate(32), 20, 32, even_angles(24, 360), {15.5, 9.5, 20}});
    Engine(settings).reconstruct(scan, volume);
    void* context = &settings;
    get_current(&context);
    return context;
  };
  CHECK(std::async(std::launch::async, context_left).get() == nullptr);
}

}  // namespace
}  // namespace hst::test
