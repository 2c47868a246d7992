// hst-bench: the rates and errors of the kernels and the pipeline on this machine.
#include <nlohmann/json.hpp>

#include "engine/devices/host.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/settings/parse.hpp"
#include "hst/reconstruct.hpp"
#include "io/base/file.hpp"
#include "tools/bench/benchmark.hpp"
#include "tools/common/command_line.hpp"
#include "tools/common/console.hpp"

namespace hst::bench {
namespace {

std::string as_json(const Bench& bench) {
  nlohmann::ordered_json results = nlohmann::ordered_json::array();
  for (const Result& result : bench.results()) {
    auto& entry = results.emplace_back(nlohmann::ordered_json{
        {"name", result.name}, {"seconds", result.seconds}, {"rate", result.rate}, {"unit", result.unit}});
    if (result.error) entry["error"] = *result.error;
    if (!result.beside.empty()) entry["beside"] = {{"name", result.beside}, {"rate", result.beside_rate}};
  }
  const DeviceInfo& device = bench.backend().device();
  return nlohmann::ordered_json{{"format", 1},           {"version", version()},   {"device", device.name()},
                                {"model", device.model}, {"quick", bench.quick()}, {"results", results}}
             .dump(2) +
         "\n";
}

void run(int argc, const char* const* argv) {
  std::string device = "auto", json_path;
  std::vector<std::string> wanted;
  int threads = usable_cores();
  bool quick = false, quiet = false;
  CommandLine line(
      "hst-bench",
      "Measures each kernel and the whole pipeline, beside a baseline from the same run and with the error "
      "against double precision.",
      "  hst-bench\n  hst-bench --only backproject/tensor,stage --json rates.json");
  line.option("--json", "FILE", "Also write the results to this file.", json_path);
  line.option("--only", "NAME[,NAME]", "Run only the benchmarks whose names start so.", [&](const std::string& names) {
    for (const std::string_view name : split(names, ',')) wanted.emplace_back(name);
  });
  line.flag("--quick", "Use tiny sizes: this checks the errors, and the rates mean little.", quick);
  line.option("--device", "auto|cpu|cuda[:N]", "What to measure. auto takes a GPU if there is one.", device);
  line.option("--threads", "N", "Host threads; by default one for each core.",
              [&](const std::string& text) { threads = static_cast<int>(parse_integer(text, 1, 1024)); });
  line.flag("--quiet", "Print only the results.", quiet);
  if (!line.parse(argc, argv)) return;

  const Observer observer = console_observer("benchmarks", quiet);
  const std::unique_ptr<Backend> backend = open_backend(device, threads, observer);
  Bench bench(*backend, threads, wanted, quick, observer);
  for (const Suite::Function suite : Suite::all()) suite(bench);
  if (bench.results().empty()) throw UsageError("--only: no benchmark's name starts so; --quick lists them all");
  if (json_path.empty()) return;
  const std::string text = as_json(bench);
  File file(json_path, File::Mode::create);
  file.write_at(0, std::as_bytes(std::span(text)));
  file.close();
}

}  // namespace
}  // namespace hst::bench

int main(int argc, char** argv) {
  return hst::run_command([&] { hst::bench::run(argc, argv); });
}
