#include "tools/recon/launcher.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "io/base/paths.hpp"

namespace hst {
namespace {

constexpr const char* way_out = "start one process, or set HST_MPI=off if each is to run on its own";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? trimmed(value) : "";
}

template <class Parse>
auto parsed_variable(const char* name, const Parse& parse) {
  try {
    return parse(variable(name));
  } catch (const UsageError& error) {
    throw UsageError(concat("the environment variable ", name, ": ", error.what()));
  }
}

// The shell of `srun --pty` has the variables of a task, and hands them on, but what is typed there runs once.
bool is_typed_in_a_step() {
  if (variable("SLURM_PTY_PORT").empty() && variable("SLURM_PTY_WIN_ROW").empty()) return false;
  std::string parent;
  std::ifstream(concat("/proc/", ::getppid(), "/comm")) >> parent;
  return parent != "slurmstepd";
}

Index launched_ranks() {
  const auto is_off = [](std::string_view text) { return !text.empty() && parse_choice(text, "auto|off") == 1; };
  if (parsed_variable("HST_MPI", is_off)) return 1;
  const auto count = [](std::string_view text) { return text.empty() ? 0 : parse_integer(text, 1); };
  if (const Index ranks = parsed_variable("OMPI_COMM_WORLD_SIZE", count); ranks > 0) return ranks;
  // Slurm sets PMI_SIZE as the mpiexec of MPICH and of Intel MPI does, but only that counts the local ranks.
  const Index by_pmi = parsed_variable("PMI_SIZE", count), by_slurm = parsed_variable("SLURM_STEP_NUM_TASKS", count);
  const bool is_mpiexec = by_pmi > 0 && (!variable("MPI_LOCALNRANKS").empty() || (by_slurm > 0 && by_slurm != by_pmi));
  if (!is_mpiexec && is_typed_in_a_step()) return 1;
  return by_pmi > 0 ? by_pmi : by_slurm;
}

// Beside the program in a build folder, and among the libraries once installed.
std::optional<std::string> find_module() {
  const std::string programs = paths::folder_of(paths::resolved("/proc/self/exe"));
  for (const char* folder : {".", HST_MODULE_FOLDER})
    if (std::string path = concat(programs, '/', folder, "/hst-mpi.so"); paths::exists(path)) return path;
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Transport> join_ranks() {
  const Index ranks = launched_ranks();
  if (ranks <= 1) return nullptr;
  const std::string started = concat("hst-recon was started as one of ", ranks, " ranks, but ");
  const std::optional<std::string> path = find_module();
  if (!path) throw Error(concat(started, "was built without MPI; build it with -DHST_MPI=ON, ", way_out));
  // MPI's own plug-ins need its symbols. It is never unloaded, since they leave handlers behind.
  void* module = ::dlopen(path->c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* entry = module != nullptr ? ::dlsym(module, "hst_open_transport_1") : nullptr;
  if (entry == nullptr) throw Error(concat(started, "cannot load MPI (", ::dlerror(), "); install it, ", way_out));
  std::unique_ptr<Transport> transport(reinterpret_cast<Transport* (*)()>(entry)());
  if (transport->place().ranks != ranks)
    throw Error(concat(started, "MPI finds ", transport->place().ranks,
                       "; use the mpirun of the MPI that hst was built with, or srun --mpi=pmix; or else ", way_out));
  return transport;
}

}  // namespace hst
