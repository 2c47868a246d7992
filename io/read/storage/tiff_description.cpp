#include "io/read/storage/tiff_description.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/settings/parse.hpp"
#include "hst/error.hpp"
#include "hst/source.hpp"

namespace hst {
namespace {

std::optional<std::string_view> text_between(std::string_view text, std::string_view start, char end) {
  const std::size_t at = text.find(start);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find(end));
}

Index product_of_counts(std::initializer_list<std::optional<std::string_view>> counts) {
  Index product = 1;
  for (const auto& count : counts) product *= parse_integer(count.value_or("1"), 1, max_projections / product);
  return product;
}

DescribedPlanes imagej_planes(std::string_view text) {
  const auto line = [&](std::string_view key) { return text_between(text, concat('\n', key, '='), '\n'); };
  if (line("images")) return {.count = product_of_counts({line("images")}), .may_lack_pages = true};
  return {.count = product_of_counts({line("channels"), line("slices"), line("frames")})};
}

// Nothing, if the shape does not end in the page's: a program that crops or bins may keep the old description.
Index planes_of_shape(std::vector<Index> shape, Index rows, Index columns) {
  std::erase(shape, 1);
  for (const Index side : {columns, rows}) {
    if (side == 1) continue;
    if (shape.empty() || shape.back() != side) return 0;
    shape.pop_back();
  }
  Index planes = 1;
  for (const Index size : shape) planes *= parse_integer(to_text(size), 1, max_projections / planes);
  return planes;
}

DescribedPlanes tifffile_planes(std::string_view text, Index rows, Index columns) {
  std::vector<Index> shape;
  bool is_truncated = false;
  if (text.starts_with("shape=(")) {
    for (const std::string_view size : split(*text_between(text, "(", ')'), ','))
      if (number_in(size)) shape.push_back(parse_integer(size, 0));
  } else {
    const auto json = nlohmann::json::parse(text, nullptr, false);
    if (!json.is_object() || !json.contains("shape") || !json["shape"].is_array()) return {};
    for (const auto& size : json["shape"]) shape.push_back(size.is_number_integer() ? size.get<Index>() : 0);
    is_truncated = json.contains("truncated") && json["truncated"].is_boolean() && json["truncated"].get<bool>();
  }
  if (shape.empty()) return {};
  return {.count = planes_of_shape(shape, rows, columns), .may_lack_pages = is_truncated, .opens_series = true};
}

// The little of XML that OME's counts need: each tag in turn, with the text that follows it.
struct XmlTag {
  std::string_view name, attributes, text;

  static XmlTag next(std::string_view& rest) {
    rest.remove_prefix(std::min(rest.find('<'), rest.size() - 1) + 1);
    const std::string_view whole = rest.substr(0, rest.find('<')), inside = whole.substr(0, whole.find('>'));
    rest.remove_prefix(whole.size());
    std::string_view name = inside.substr(0, inside.find_first_of(" \t\r\n/", 1));
    const std::string_view attributes = inside.substr(name.size());
    if (!name.starts_with('/')) name.remove_prefix(name.find(':') + 1);
    return {name, attributes, trimmed(whole.substr(std::min(inside.size() + 1, whole.size())))};
  }

  std::optional<std::string_view> operator[](std::string_view key) const {
    for (const char blank : {' ', '\n', '\t'})
      for (const char quote : {'"', '\''})
        if (const auto value = text_between(attributes, concat(blank, key, '=', quote), quote)) return value;
    return std::nullopt;
  }
};

// Every file of an OME set may describe all its images. A TiffData element says which pages of which file they are.
DescribedPlanes ome_planes(std::string_view rest) {
  struct Pages {
    Index end = 0;
    bool is_here = true;
  };
  struct Image {
    Index planes = 0;
    std::vector<Pages> pages;
  };
  std::vector<Image> images;
  std::optional<std::string_view> own_id;
  while (!rest.empty()) {
    const XmlTag tag = XmlTag::next(rest);
    if (tag.name == "OME") own_id = tag["UUID"];
    if (tag.name == "Pixels") images.push_back({product_of_counts({tag["SizeZ"], tag["SizeC"], tag["SizeT"]})});
    if (images.empty()) continue;
    Image& image = images.back();
    if (tag.name == "TiffData") {
      const auto number = [&](std::string_view key, Index otherwise) {
        return tag[key] ? parse_integer(*tag[key], 0, max_projections) : otherwise;
      };
      image.pages.push_back({number("IFD", 0) + number("PlaneCount", tag["IFD"] ? 1 : image.planes)});
    }
    if (tag.name == "UUID" && !image.pages.empty()) image.pages.back().is_here = tag.text == own_id;
  }
  DescribedPlanes described;
  if (images.size() == 1 && images[0].pages.empty()) described.count = images[0].planes;
  for (const Image& image : images) {
    const auto here = std::ranges::count_if(image.pages, &Pages::is_here);
    if (here > 0 && here < std::ssize(image.pages)) described.in_set += image.planes;
    for (const Pages& pages : image.pages)
      if (pages.is_here) described.count = std::max(described.count, pages.end);
  }
  return described;
}

}  // namespace

DescribedPlanes described_planes(std::string_view description, Index rows, Index columns) {
  if (description.starts_with("ImageJ=")) return imagej_planes(description);
  if (description.starts_with('{') || description.starts_with("shape=("))
    return tifffile_planes(description, rows, columns);
  return trimmed(description).ends_with("OME>") ? ome_planes(description) : DescribedPlanes{};
}

}  // namespace hst
