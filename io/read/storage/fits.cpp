// FITS: units of a header and big-endian samples. A header is cards of 80 letters, and both fill blocks of 2880 bytes.
#include <algorithm>
#include <map>

#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "io/read/storage/image_formats.hpp"

namespace hst {
namespace {

constexpr Index fits_card = 80, fits_block = 2880, max_fits_header = 1000 * fits_block;

class FitsHeader {
 public:
  FitsHeader(const File& file, Index offset) : file_(file.path()), end_(offset) {
    while (end_ - offset < max_fits_header) {
      const std::string cards = text_at(file, end_, fits_block);
      if (std::ssize(cards) < fits_block) break;
      end_ += fits_block;
      for (Index at = 0; at < fits_block; at += fits_card) {
        const std::string_view card = std::string_view(cards).substr(at, fits_card), key = trimmed(card.substr(0, 8));
        if (key == "END") return;
        if (card[8] == '=') values_.try_emplace(std::string(key), value_of(trimmed(card.substr(9))));
      }
    }
    throw Error(
        concat(file_, " is damaged or truncated: the FITS header at byte ", offset, " does not end. Copy it again"));
  }

  Index end() const { return end_; }

  std::string text(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? "" : found->second;
  }

  Index integer(const std::string& key, Index min, Index max, std::optional<Index> otherwise = std::nullopt) const {
    if (text(key).empty() && otherwise) return *otherwise;
    try {
      return parse_integer(text(key), min, max);
    } catch (const UsageError&) {
      refuse(key, concat("a whole number from ", min, " to ", max));
    }
  }

  std::optional<double> number(const std::string& key) const {
    std::string value = lower_case(text(key));
    std::ranges::replace(value, 'd', 'e');  // Fortran's exponent.
    if (!value.empty() && !number_in(value)) refuse(key, "a number");
    return number_in(value);
  }

  [[noreturn]] void refuse(const std::string& key, std::string_view expected) const {
    throw Error(concat(file_, ": its FITS header ",
                       text(key).empty() ? "lacks " + key : concat("has ", key, " = ", text(key)), ", where hst needs ",
                       expected));
  }

 private:
  // Without its quotes or its comment.
  static std::string_view value_of(std::string_view field) {
    const bool is_quoted = field.starts_with('\'');
    field.remove_prefix(is_quoted ? 1 : 0);
    return trimmed(field.substr(0, field.find(is_quoted ? '\'' : '/')));
  }

  std::string file_;
  std::map<std::string, std::string> values_;
  Index end_;
};

SampleType fits_type(const FitsHeader& header) {
  using enum SampleType;
  const Index bits = header.integer("BITPIX", -64, 64);
  for (const SampleType type : {uint8, int16, int32, int64, float32, float64})
    if (bits == (is_integer(type) ? 8 : -8) * sample_bytes(type)) return type;
  header.refuse("BITPIX", "8, 16, 32, 64, -32 or -64");
}

// Tables have such a block too, of bytes.
PlainBlock fits_samples(const FitsHeader& header) {
  PlainBlock block{.offset = header.end(), .stored = fits_type(header), .big_endian = true};
  const Index axes = header.integer("NAXIS", 0, 999);
  if (axes == 0) return block;
  block.shape = {1, axes > 1 ? header.integer("NAXIS2", 0, 100 * max_projections) : 1,
                 header.integer("NAXIS1", 0, max_projections)};
  for (Index axis = 3; axis <= axes; ++axis)
    block.shape.planes *=
        header.integer(concat("NAXIS", axis), 0, max_projections / std::max<Index>(block.shape.planes, 1));
  return block;
}

// Such as "sci" for SCI2.
std::string kind_of_unit(const FitsHeader& header) {
  std::string name = lower_case(header.text("EXTNAME"));
  std::erase_if(name, [](char letter) { return letter < 'a' || letter > 'z'; });
  return name == "primary" ? "" : name;
}

}  // namespace

bool starts_like_fits(std::string_view start) { return start.starts_with("SIMPLE  ="); }

OpenedImage open_fits(File file) {
  const std::string name = file.path();
  std::vector<PlainBlock> blocks;
  std::string kind;
  Index others = 0;
  for (Index offset = 0; offset == 0 || text_at(file, offset, 9) == "XTENSION=";) {
    const FitsHeader header(file, offset);
    if (header.text("ZIMAGE") == "T") throw Error(name + " holds compressed FITS images; unpack it with funpack");
    const bool is_image = offset == 0 || header.text("XTENSION") == "IMAGE";
    PlainBlock block = fits_samples(header);
    if (is_image || block.shape.planes > 1) check_limits(block.shape, name);
    offset = header.end() + round_up(block.bytes() + header.integer("PCOUNT", 0, largest_integer, 0), fits_block);
    if (!is_image || block.shape.size() == 0) continue;

    block.zero = header.number("BZERO").value_or(0);
    block.scale = header.number("BSCALE").value_or(1);
    if (is_integer(block.stored)) block.blank = header.number("BLANK");
    if (blocks.empty()) kind = kind_of_unit(header);
    // Masks and errors lie beside the frames under names of their own.
    const PlainBlock& first = blocks.empty() ? block : blocks[0];
    if (kind == kind_of_unit(header) && block.shape.rows == first.shape.rows &&
        block.shape.columns == first.shape.columns && block.type() == first.type())
      blocks.push_back(block);
    else
      ++others;
  }
  std::vector<std::string> warnings;
  if (others > 0)
    warnings.push_back(concat(name, ": leaving out ", count_text(others, "FITS extension"),
                              " with another name, size or type than its first image"));
  return {join_blocks(std::move(file), "FITS", std::move(blocks), std::move(warnings))};
}

}  // namespace hst
