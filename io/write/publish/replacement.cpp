#include "io/write/publish/replacement.hpp"

#include <algorithm>
#include <set>

#include "io/base/paths.hpp"

namespace hst {
namespace {

using Form = OutputFormat::Form;

[[noreturn]] void refuse_name(const std::string& path, const std::string& output, std::string_view why) {
  throw UsageError(concat("hst needs the name ", path, " for ", paths::name_of(output), ", but ", why,
                          "; move that away, or choose another output"));
}

// A folder that stays is filled entry by entry. Those that make a volume look whole come last.
void fill_folder(const std::string& from, const std::string& to, const std::set<std::string>& leaving,
                 const std::string& output, std::vector<Move>& moves) {
  std::vector<std::string> names = paths::names_in(from);
  std::stable_partition(names.begin(), names.end(), [](const std::string& name) { return name == "zarr.json"; });
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const Move move{concat(from, '/', *name), concat(to, '/', *name)};
    if (leaving.contains(move.to) || !paths::is_taken(move.to))
      moves.push_back(move);
    else if (paths::is_folder(move.from) && paths::is_folder(move.to))
      fill_folder(move.from, move.to, leaving, output, moves);
    else
      refuse_name(move.to, output, "something else has it");
  }
}

// What has no old counterpart follows these.
struct Models {
  paths::Status file, folder;
};

void pass_on_within(const std::string& fresh, const std::string& old, const Models& models) {
  for (const std::string& name : paths::names_in(fresh)) {
    const std::string entry = concat(fresh, '/', name), counterpart = concat(old, '/', name);
    const bool is_folder = paths::is_folder(entry);
    paths::give_permissions(entry, paths::status_of(counterpart).value_or(is_folder ? models.folder : models.file));
    if (is_folder) pass_on_within(entry, counterpart, models);
  }
}

std::optional<paths::Status> status_of_first_file(const std::string& path) {
  if (!paths::is_folder(path)) return paths::status_of(path);
  const std::vector<std::string> names = paths::names_in(path);
  return names.empty() ? std::nullopt : status_of_first_file(concat(path, '/', names.front()));
}

}  // namespace

std::string parts_folder_of(const std::string& path) {
  return concat(paths::folder_of(path), '/', parts_folder_name(path));
}

Replacement::Replacement(std::string volume, std::string output, std::string retired, const OutputFormat& format)
    : volume_(std::move(volume)),
      output_(std::move(output)),
      retired_(std::move(retired)),
      form_(format.form),
      new_parts_(concat(paths::folder_of(volume_), '/', parts_folder_name(output_))),
      parts_(parts_folder_of(output_)),
      old_files_(format.own_files(output_)) {}

std::vector<Move> Replacement::moves() const {
  if (form_ == Form::numbered_files) return moves_of_numbered_files();
  return form_ == Form::folder ? moves_of_folder() : moves_of_file();
}

void Replacement::retire(const std::string& path, std::vector<Move>& moves) const {
  moves.push_back({path, concat(retired_, '/', moves.size())});
}

std::vector<Move> Replacement::moves_of_file() const {
  if ((paths::exists(new_parts_) || !old_files_.empty()) && paths::is_taken(parts_)) {
    if (!paths::is_folder(parts_)) refuse_name(parts_, output_, "something that is no folder has it");
    if (!paths::can_create_in(parts_)) refuse_name(parts_, output_, "it is a folder that you may not write in");
    if (paths::status_of(parts_).value().device != paths::status_of(paths::folder_of(volume_)).value().device)
      refuse_name(parts_, output_, "it is a folder on another file system");
  }
  // New and old parts have different names, so the one rename of the master switches between two whole volumes.
  std::vector<Move> moves;
  for (const std::string& name : paths::names_in(new_parts_))
    moves.push_back({concat(new_parts_, '/', name), concat(parts_, '/', name)});
  moves.push_back({volume_, output_});
  for (const std::string& part : old_files_) retire(part, moves);
  return moves;
}

std::vector<Move> Replacement::moves_of_folder() const {
  const std::set<std::string> leaving(old_files_.begin(), old_files_.end());
  const auto stays = [&](const std::string& name) { return !leaving.contains(concat(output_, '/', name)); };
  std::vector<Move> moves;
  // A folder that holds other things too, or that we stand in, must stay.
  if (std::ranges::any_of(paths::names_in(output_), stays) || paths::same_file(output_, ".")) {
    for (const std::string& path : old_files_) retire(path, moves);
    fill_folder(volume_, output_, leaving, output_, moves);
    return moves;
  }
  if (!old_files_.empty()) retire(output_, moves);
  moves.push_back({volume_, output_});
  return moves;
}

// The first file leaves first and comes last, so while it is there, all are.
std::vector<Move> Replacement::moves_of_numbered_files() const {
  const std::set<std::string> leaving(old_files_.begin(), old_files_.end());
  std::vector<Move> moves;
  for (const std::string& path : old_files_) retire(path, moves);
  const std::vector<std::string> numbers = paths::names_in(volume_);
  for (auto number = numbers.rbegin(); number != numbers.rend(); ++number) {
    const std::string name = numbered_file(output_, *number);
    if (paths::is_taken(name) && !leaving.contains(name)) refuse_name(name, output_, "something else has it");
    moves.push_back({concat(volume_, '/', *number), name});
  }
  return moves;
}

void Replacement::pass_on_permissions() const {
  const auto old_file = old_files_.empty() ? std::nullopt : status_of_first_file(old_files_.front());
  if (form_ == Form::numbered_files) {
    if (old_file) pass_on_within(volume_, output_, {*old_file, *old_file});
    return;
  }
  const auto old = paths::status_of(output_);
  if (!old) return;
  paths::give_permissions(volume_, *old);
  if (form_ == Form::file)
    pass_on_within(new_parts_, parts_, {old_file.value_or(*old), *old});
  else if (old_file)
    pass_on_within(volume_, output_, {*old_file, *old});
}

}  // namespace hst
