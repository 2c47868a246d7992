#include "engine/methods/checkpoint.hpp"

#include <unistd.h>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace hst {
namespace {

constexpr int checkpoint_version = 1;
constexpr double assumed_bytes_a_second = 500e6, least_wait_seconds = 1;

std::string text_of_list(const std::vector<double>& values) {
  std::string text = concat(' ', values.size());
  for (const double value : values) text += concat(' ', same_bits<std::uint64_t>(value));
  return text;
}

std::vector<double> next_list(std::istream& text) {
  std::vector<double> values;
  std::uint64_t count = 0, bits = 0;
  for (text >> count; values.size() < count && text >> bits;) values.push_back(same_bits<double>(bits));
  return values;
}

}  // namespace

Checkpoint::Checkpoint(const std::string& folder, Range rows, Solver& solver, Index spare_bytes)
    : path_(folder.empty() ? "" : concat(folder, '/', rows.begin, '-', rows.end)),
      solver_(solver),
      spare_bytes_(spare_bytes) {
  for (const View<float>& array : solver.workspace().arrays()) bytes_ += array.shape.size() * bytes_of<float>;
  seconds_to_save_ = static_cast<double>(bytes_) / assumed_bytes_a_second;
}

std::string Checkpoint::heading() const { return concat("hst solve ", checkpoint_version, ' ', bytes_, ':'); }

template <class Pass>
bool Checkpoint::for_each_piece(const Pass& pass) const {
  for (const View<float>& array : solver_.workspace().arrays())
    for (Index done = 0, bytes = array.shape.size() * bytes_of<float>; done < bytes; done += buffer_bytes)
      if (!pass(reinterpret_cast<char*>(array.data) + done, std::min(buffer_bytes, bytes - done))) return false;
  return true;
}

bool Checkpoint::restore() {
  std::ifstream file(path_, std::ios::binary);
  std::string line;
  if (!std::getline(file, line) || !line.starts_with(heading())) return false;
  std::istringstream lists(line.substr(heading().size()));
  std::vector<double> totals = next_list(lists);
  totals.resize(2);
  SolveState state{{totals[0], next_list(lists), totals[1]}, next_list(lists), next_list(lists)};
  const Workspace& work = solver_.workspace();
  const std::size_t parts = work.spec().upright ? work.volume(0).shape.planes : 1;
  std::error_code error;
  if (!lists || state.iteration() < 0 || state.moving.size() != parts ||
      std::filesystem::file_size(path_, error) != line.size() + 1 + bytes_)
    return false;

  std::vector<char> buffer(buffer_bytes);
  const bool is_read = for_each_piece([&](char* to, Index bytes) {
    if (!file.read(buffer.data(), bytes)) return false;
    work.backend().copy({to, buffer.data(), bytes});
    work.backend().wait();
    return true;
  });
  if (!is_read) throw Error(concat("cannot read ", path_, "; remove it, and run again"));
  solver_.state() = std::move(state);
  solver_.resume();
  return true;
}

bool Checkpoint::write(const std::string& path) const {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "wbe"), std::fclose);
  const SolveState& state = solver_.state();
  const std::string line =
      concat(heading(), text_of_list({state.convergence.data, state.convergence.pixels}),
             text_of_list(state.convergence.misfits), text_of_list(state.moving), text_of_list(state.memory), '\n');
  const auto put = [&](const char* from, Index bytes) {
    return std::fwrite(solver_.workspace().backend().download(from, bytes).data(), bytes, 1, file.get()) == 1;
  };
  return file && std::fputs(line.c_str(), file.get()) >= 0 && for_each_piece(put) && std::fflush(file.get()) == 0 &&
         fsync(fileno(file.get())) == 0;
}

void Checkpoint::save_if_due() {
  if (path_.empty() || (waited_ += watch_.lap()) < std::max(20 * seconds_to_save_, least_wait_seconds)) return;
  waited_ = 0;
  const std::filesystem::path folder = std::filesystem::path(path_).parent_path(), unfinished = path_ + ".new";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  const std::uintmax_t room = std::filesystem::space(folder, error).available;
  if (error || std::cmp_less(room, bytes_ + spare_bytes_)) return;
  if (write(unfinished)) std::filesystem::rename(unfinished, path_, error);
  std::filesystem::remove(unfinished, error);
  seconds_to_save_ = watch_.lap();
}

void Checkpoint::remove() const {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

}  // namespace hst
