#include "io/hdf5/node.hpp"

#include <algorithm>
#include <atomic>
#include <functional>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"

namespace hst::h5 {
namespace {

constexpr int max_link_depth = 16;
constexpr Index max_joined_values = 16, max_text_bytes = 64 * kib, max_list_bytes = 256 * mib;

std::atomic<Index> writer_welcomes = 0, files_with_writers = 0;

[[noreturn]] void explain_failed_open(const std::string& file, const std::string& object) {
  const std::string cause = last_error();
  const auto says = [&](std::string_view words) { return cause.find(words) != std::string::npos; };
  if (says("signature not found")) throw Error(file + " is not an HDF5 file");
  if (says("truncated"))
    throw Error(file + " is truncated: it is shorter than its header says. Copy it again, or wait for its writer");
  if (says("temporarily unavailable") || says("unable to lock"))
    throw Error(file + " is locked by another program, which may still be writing it. Close it there, or set " +
                "HDF5_USE_FILE_LOCKING=FALSE to read it as it is");
  if (says("already open for write"))
    throw Error(
        file +
        " is still being written, or its writer crashed. Wait for it, add --follow, or run h5clear -s on the file");
  if (says("version number"))
    throw Error(concat(object, " is damaged, or in a newer format than HDF5 ", H5_VERS_MAJOR, '.', H5_VERS_MINOR,
                       ", which hst was built with (", cause,
                       "). Build hst with a newer HDF5, or write the file without libver='latest'"));
  throw Error(concat("cannot open ", object, ": ", cause));
}

// `read(type, buffer)` is H5Aread or H5Dread.
std::vector<std::string> read_texts(const Handle& type, const Handle& space, Index most,
                                    const std::function<herr_t(hid_t, void*)>& read) {
  const Index count = H5Sget_simple_extent_npoints(space.get());
  const auto size = static_cast<Index>(H5Tget_size(type.get()));
  if (count < 1 || count > most || size > max_text_bytes || count * size > max_list_bytes) return {};

  std::vector<std::string> values;
  if (H5Tget_class(type.get()) != H5T_STRING) {
    std::vector<double> numbers(count);
    if (read(H5T_NATIVE_DOUBLE, numbers.data()) < 0) return {};
    for (const double number : numbers) values.push_back(to_text(number));
  } else if (H5Tis_variable_str(type.get()) > 0) {
    // Strings are read in their stored type, as HDF5 converts between few kinds of them.
    std::vector<char*> pointers(count);
    if (read(type.get(), static_cast<void*>(pointers.data())) < 0) return {};
    for (char* pointer : pointers) {
      const std::unique_ptr<char, decltype(&H5free_memory)> owner(pointer, H5free_memory);
      values.emplace_back(pointer == nullptr ? "" : pointer);
    }
  } else {
    std::string letters(count * size, '\0');
    if (read(type.get(), letters.data()) < 0) return {};
    for (Index i = 0; i < count; ++i) {
      const std::string padded = letters.substr(i * size, size);
      values.push_back(padded.substr(0, padded.find('\0')));
    }
  }
  for (std::string& value : values) value = std::string(trimmed(value));
  return values;
}

std::string joined_by_colons(const std::vector<std::string>& values) {
  std::string text;
  for (std::size_t i = 0; i < values.size(); ++i) text += concat(i > 0 ? ":" : "", values[i]);
  return text;
}

}  // namespace

WritersWelcome::WritersWelcome() { ++writer_welcomes; }
WritersWelcome::~WritersWelcome() { --writer_welcomes; }
Index WritersWelcome::files_met() { return files_with_writers; }

Node Node::open(const std::string& file, Trail trail) {
  const Lock lock;
  const std::string what = "cannot open " + file;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), what);
  check(H5Pset_file_locking(access.get(), true, /*ignore_when_disabled=*/true), what);
  hid_t id = H5Fopen(file.c_str(), H5F_ACC_RDONLY, access.get());
  if (id < 0 && writer_welcomes > 0 &&
      (id = H5Fopen(file.c_str(), H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, access.get())) >= 0)
    ++files_with_writers;
  if (id < 0) explain_failed_open(file, file);
  const Handle opened(id, what);  // The file stays open as long as any object in it.

  Node root;
  root.object_ = std::make_shared<Handle>(H5Oopen(id, "/", H5P_DEFAULT), what);
  root.file_ = file;
  root.path_ = '/';
  root.trail_ = std::move(trail);
  root.trail_.files.push_back(file);
  return root;
}

std::string Node::identity() const {
  const Lock lock;
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  check(H5Oget_info3(id(), &info, H5O_INFO_BASIC), "cannot read " + name());
  return concat(info.fileno, ':', std::string_view(reinterpret_cast<const char*>(&info.token), sizeof info.token));
#else
  H5O_info_t info{};
  check(H5Oget_info2(id(), &info, H5O_INFO_BASIC), "cannot read " + name());
  return concat(info.fileno, ':', info.addr);
#endif
}

bool Node::is_dataset() const {
  const Lock lock;
  return H5Iget_type(id()) == H5I_DATASET;
}

std::vector<hsize_t> Node::dimensions() const {
  const Lock lock;
  if (!is_dataset()) throw Error(name() + " is a group, not a dataset");
  const std::string what = "cannot read " + name();
#if H5_VERS_MAJOR >= 2
  // It keeps the size with which a virtual dataset was saved only if it is asked for the properties first.
  const Handle properties(H5Dget_create_plist(id()), what);
#endif
  const Handle space(H5Dget_space(id()), what);
  if (H5Sget_simple_extent_type(space.get()) == H5S_NULL) return {0};
  std::vector<hsize_t> extents(check(H5Sget_simple_extent_ndims(space.get()), what));
  check(H5Sget_simple_extent_dims(space.get(), extents.data(), nullptr), what);
  return extents;
}

std::vector<std::string> Node::children() const {
  const Lock lock;
  std::vector<std::string> names;
  if (H5Iget_type(id()) != H5I_GROUP) return names;
  const auto add = [](hid_t, const char* link, const H5L_info_t*, void* list) noexcept -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(link);
    return 0;
  };
  check(H5Literate(id(), H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names), "cannot read " + name());
  return names;
}

Node Node::open_object(const std::string& link, std::string path) const {
  Node node = *this;
  node.path_ = std::move(path);
  const hid_t object = H5Oopen(id(), link.c_str(), H5P_DEFAULT);
  if (object < 0) explain_failed_open(file_, node.name());
  node.object_ = std::make_shared<Handle>(object, "");
  return node;
}

std::optional<Node> Node::follow_link(const std::string& link, int depth) const {
  const std::string path = concat(path_, path_ == "/" ? "" : "/", link);
  const std::string full_name = concat(file_, "::", path), what = "cannot read " + full_name;
  if (H5Iget_type(id()) != H5I_GROUP || check(H5Lexists(id(), link.c_str(), H5P_DEFAULT), what) == 0)
    return std::nullopt;
  H5L_info_t info{};
  check(H5Lget_info(id(), link.c_str(), &info, H5P_DEFAULT), what);
  if (info.type == H5L_TYPE_HARD) return open_object(link, path);
  if (depth >= max_link_depth) throw Error(full_name + " is part of a loop of links");

  std::vector<char> value(info.u.val_size + 1);
  check(H5Lget_val(id(), link.c_str(), value.data(), info.u.val_size, H5P_DEFAULT), what);
  const char* target = value.data();
  Node start = *this;
  if (info.type != H5L_TYPE_SOFT) {
    const char* file = nullptr;
    check(H5Lunpack_elink_val(value.data(), info.u.val_size, nullptr, &file, &target), what);
    Trail trail = trail_;
    const std::string found = find_linked_file(file, file_, Linked::by_link, trail);
    start = open(found, std::move(trail));
  }
  std::optional<Node> node = start.follow(target, depth + 1);
  if (!node) throw Error(concat(full_name, " is a link to ", target, ", which is not in ", start.file_));
  return node;
}

std::optional<Node> Node::follow(std::string_view path, int depth) const {
  const Lock lock;
  std::optional<Node> node = path.starts_with('/') ? open_object("/", "/") : *this;
  while (node && !path.empty()) {
    const std::string link(path.substr(0, path.find('/')));
    path.remove_prefix(std::min(link.size() + 1, path.size()));
    if (!link.empty() && link != ".") node = node->follow_link(link, depth);
  }
  return node;
}

std::optional<Node> Node::try_find(std::string_view path) const {
  try {
    return find(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Node Node::at(std::string_view path) const {
  std::optional<Node> node = find(path);
  if (!node) throw Error(concat(path_ == "/" ? file_ : name(), " has no ", path, "; h5ls -r lists what it holds"));
  return *std::move(node);
}

bool Node::has(std::string_view path) const {
  const Lock lock;
  const std::size_t link = path.rfind('/') + 1;
  const std::optional<Node> parent = try_find(path.substr(0, link));
  return parent && !parent->is_dataset() &&
         H5Lexists(parent->id(), std::string(path.substr(link)).c_str(), H5P_DEFAULT) > 0;
}

std::string Node::attribute(const std::string& name) const {
  const Lock lock;
  const std::string what = concat("cannot read attribute ", name, " of ", this->name());
  if (check(H5Aexists(id(), name.c_str()), what) == 0) return {};
  const Handle found(H5Aopen(id(), name.c_str(), H5P_DEFAULT), what);
  return joined_by_colons(read_texts(Handle(H5Aget_type(found.get()), what), Handle(H5Aget_space(found.get()), what),
                                     max_joined_values,
                                     [&](hid_t type, void* buffer) { return H5Aread(found.get(), type, buffer); }));
}

std::string Node::text(std::string_view dataset) const { return joined_by_colons(texts(dataset, max_joined_values)); }

std::vector<std::string> Node::texts(std::string_view dataset, Index most) const {
  const Lock lock;
  const std::optional<Node> node = try_find(dataset);
  if (!node || !node->is_dataset()) return {};
  const std::string what = "cannot read " + node->name();
  // HDF5 would follow a loop of virtual datasets until the stack ends.
  if (H5Pget_layout(Handle(H5Dget_create_plist(node->id()), what).get()) == H5D_VIRTUAL) return {};
  return read_texts(
      Handle(H5Dget_type(node->id()), what), Handle(H5Dget_space(node->id()), what), most,
      [&](hid_t type, void* buffer) { return H5Dread(node->id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer); });
}

}  // namespace hst::h5
