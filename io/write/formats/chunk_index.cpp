#include "io/write/formats/chunk_index.hpp"

#include "io/base/little_endian.hpp"
#include "io/base/paths.hpp"

namespace hst {
namespace {

// A node is its signature, level, count and two neighbours, and then keys with the address of a child between each two.
constexpr std::string_view node_signature = "TREE\1";
constexpr Index node_heading_bytes = 24, children_a_node = 64, address_bytes = 8, no_address = -1;

// A chunk's size and filter mask, and its place, which has one more dimension for the bytes of a sample.
Index key_bytes_for(Index dimensions) { return 8 + 8 * (dimensions + 1); }
Index node_bytes_for(Index key_bytes) {
  return node_heading_bytes + key_bytes + children_a_node * (key_bytes + address_bytes);
}

Index number_at(const File& file, Index offset, Index bytes) {
  std::array<std::byte, 8> number{};
  file.read_at(offset, std::span(number).first(bytes));
  return from_little_endian(number);
}

// No call of the library tells where it is. It is the first node without neighbours, whose bytes no text can hold.
Index find_root(const File& file) {
  const std::string no_neighbours(2 * address_bytes, '\xff');
  std::string window;
  for (Index first = 0; first < file.size(); first += 64 * kib) {
    window.resize(std::min(64 * kib + node_heading_bytes, file.size() - first));
    file.read_at(first, std::as_writable_bytes(std::span(window)));
    for (std::size_t at = 0; (at = window.find(node_signature, at)) != std::string::npos; ++at)
      if (at + node_heading_bytes <= window.size() && window.compare(at + 8, no_neighbours.size(), no_neighbours) == 0)
        return first + static_cast<Index>(at);
  }
  throw Error(file.path() + " has been repacked since hst wrote it");
}

}  // namespace

void lay_out_chunk_index(const std::string& path, const std::vector<Index>& sizes, const std::vector<Index>& chunk) {
  const auto key_of = [&](Index number) {
    std::string place(8, '\0');
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
      const Index count = axis == 0 ? number + 1 : ceil_div(sizes[axis], chunk[axis]);
      place.insert(0, little_endian(number % count * chunk[axis], 8));
      number /= count;
    }
    return std::string(8, '\0') + place;
  };
  Index chunks = 1;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) chunks *= ceil_div(sizes[axis], chunk[axis]);

  File file(path, File::Mode::update);
  const Index root = find_root(file), node_bytes = node_bytes_for(key_bytes_for(std::ssize(sizes)));
  Index below = 0;  // The first node of the level below.
  for (Index level = 0, chunks_a_child = 1;; ++level, chunks_a_child *= children_a_node) {
    const Range children{0, ceil_div(chunks, chunks_a_child)};
    const Index nodes = ceil_div(children.size(), children_a_node), first = nodes == 1 ? root : file.size();
    for (Index number = 0; number < nodes; ++number) {
      const Range own = children.piece(number, children_a_node);
      const Index address = first + number * node_bytes;
      std::string node = concat(node_signature, little_endian(level, 1), little_endian(own.size(), 2),
                                little_endian(number > 0 ? address - node_bytes : no_address, address_bytes),
                                little_endian(number + 1 < nodes ? address + node_bytes : no_address, address_bytes));
      for (Index child = own.begin; child < own.end; ++child)
        node +=
            key_of(child * chunks_a_child) + little_endian(level > 0 ? below + child * node_bytes : 0, address_bytes);
      node += key_of(std::min(own.end * chunks_a_child, chunks));
      node.resize(node_bytes);
      file.write_at(address, paths::bytes_of_text(node));
    }
    if (nodes == 1) break;
    below = first;
  }
  file.close();
}

void extend_hdf5_file(const std::string& path) {
  constexpr Index version_at = 8, end_at = 40;  // In the superblock.
  File file(path, File::Mode::update);
  if (number_at(file, version_at, 1) != 0) throw Error(path + " has been repacked since hst wrote it");
  file.write_at(end_at, paths::bytes_of_text(little_endian(file.size(), address_bytes)));
  file.close();
}

ChunkIndex::ChunkIndex(const File& file, Index dimensions)
    : key_bytes_(key_bytes_for(dimensions)), first_leaf_(find_root(file)) {
  for (Index level = number_at(file, first_leaf_ + std::ssize(node_signature), 1); level > 0; --level)
    first_leaf_ = number_at(file, first_leaf_ + node_heading_bytes + key_bytes_, address_bytes);
  const Index next = number_at(file, first_leaf_ + node_heading_bytes - address_bytes, address_bytes);
  if (next != no_address && next != first_leaf_ + node_bytes_for(key_bytes_))
    throw Error(file.path() + " has been repacked since hst wrote it");
}

StreamEntry ChunkIndex::entry_of(Index chunk) const {
  const Index key = first_leaf_ + chunk / children_a_node * node_bytes_for(key_bytes_) + node_heading_bytes +
                    chunk % children_a_node * (key_bytes_ + address_bytes);
  return {.offset = {key + key_bytes_, address_bytes}, .size = {key, 4}};
}

}  // namespace hst
