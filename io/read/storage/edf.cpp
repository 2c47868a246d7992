// The ESRF Data Format: each frame follows a header of `key = value ;` lines in braces.
#include <map>

#include "engine/settings/parse.hpp"
#include "hst/source.hpp"
#include "io/read/storage/image_formats.hpp"

namespace hst {
namespace {

constexpr Index max_edf_header = mib;
constexpr std::string_view edf_padding{" \t\r\n\0", 5};

class EdfHeader {
 public:
  // Keys that it lacks come from `general`, the header without samples that may open a file.
  EdfHeader(const File& file, Index offset, const EdfHeader* general) : file_(file.path()), general_(general) {
    std::string text;
    std::size_t close = std::string::npos;
    for (Index size = 2 * kib; close == std::string::npos; size *= 2) {
      text = text_at(file, offset, size);
      close = closing_brace(text);
      if (close == std::string::npos && (std::ssize(text) < size || size >= max_edf_header))
        throw Error(
            concat(file_, " is damaged or truncated: the EDF header at byte ", offset, " does not end. Copy it again"));
    }
    end_ = offset + static_cast<Index>(text.find('\n', close)) + 1;
    for (const std::string_view line : split(std::string_view(text).substr(1, close - 1), '\n'))
      for (const std::string_view entry : split(line, ';'))
        if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
          values_.try_emplace(lower_case(trimmed(entry.substr(0, equals))), trimmed(entry.substr(equals + 1)));
  }

  Index end() const { return end_; }
  bool has_own(std::string_view key) const { return values_.contains(lower_case(key)); }

  std::string text(std::string_view key) const {
    const auto found = values_.find(lower_case(key));
    return found != values_.end() ? found->second : general_ != nullptr ? general_->text(key) : "";
  }

  Index integer(std::string_view key, Index min, Index max, std::optional<Index> otherwise = std::nullopt) const {
    const std::string value = text(key);
    if (value.empty() && otherwise) return *otherwise;
    try {
      return parse_integer(value, min, max);
    } catch (const UsageError&) {
      refuse(key, concat("a whole number from ", min, " to ", max));
    }
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view expected) const {
    const std::string value = text(key).substr(0, 40);
    throw Error(concat(file_, ": its EDF header ",
                       value.empty() ? concat("lacks ", key) : concat("has ", key, " = ", value), ", where hst needs ",
                       expected));
  }

 private:
  // A brace within a value is followed by the value's semicolon.
  static std::size_t closing_brace(std::string_view text) {
    for (std::size_t at = text.find('}'); at != std::string_view::npos; at = text.find('}', at + 1))
      if (const std::size_t next = text.find_first_not_of(" \r", at + 1); next < text.size() && text[next] == '\n')
        return at;
    return std::string_view::npos;
  }

  std::string file_;
  const EdfHeader* general_;
  std::map<std::string, std::string> values_;
  Index end_ = 0;
};

SampleType edf_type(const EdfHeader& header, Index samples, Index stated_bytes) {
  using enum SampleType;
  static const std::map<std::string, SampleType> types{
      {"unsignedbyte", uint8},     {"unsignedchar", uint8},  {"unsigned8", uint8},
      {"signedbyte", int8},        {"signedchar", int8},     {"signed8", int8},
      {"unsignedshort", uint16},   {"unsigned16", uint16},   {"unsignedshortinteger", uint16},
      {"signedshort", int16},      {"signed16", int16},      {"signedshortinteger", int16},
      {"unsignedinteger", uint32}, {"unsignedint", uint32},  {"unsigned32", uint32},
      {"signedinteger", int32},    {"signedint", int32},     {"signed32", int32},
      {"unsignedlong", uint32},    {"signedlong", int32},    {"unsigned64", uint64},
      {"signed64", int64},         {"floatvalue", float32},  {"float", float32},
      {"real", float32},           {"floatieee32", float32}, {"float32", float32},
      {"doublevalue", float64},    {"double", float64},      {"floatieee64", float64},
      {"doubleieee64", float64},   {"float64", float64}};
  const auto found = types.find(lower_case(header.text("DataType")));
  if (found == types.end()) header.refuse("DataType", "a type such as UnsignedShort or FloatValue");
  // Some writers mean the long of their own machine.
  if (found->first.ends_with("long") && stated_bytes == 8 * samples) return found->second == int32 ? int64 : uint64;
  return found->second;
}

// Also gives the bytes up to the next header.
std::pair<PlainBlock, Index> edf_block(const EdfHeader& header, const std::string& file) {
  if (const std::string packing = lower_case(header.text("Compression"));
      !packing.empty() && !packing.starts_with("no"))
    header.refuse("Compression", "frames without compression");
  if (!header.text("EDF_BinaryFileName").empty()) header.refuse("EDF_BinaryFileName", "the samples in the same file");
  header.integer("Dim_4", 1, 1, 1);
  header.integer("DataRasterConfiguration", 1, 1, 1);
  PlainBlock block{
      .offset = header.end(),
      .shape = {header.integer("Dim_3", 1, max_projections, 1), header.integer("Dim_2", 1, max_projections, 1),
                header.integer("Dim_1", 1, max_detector_side)}};
  check_limits(block.shape, file);
  const std::string_view size_key = header.has_own("EDF_BinarySize") ? "EDF_BinarySize" : "Size";
  const Index stated = header.has_own(size_key) ? header.integer(size_key, 0, largest_integer) : -1;
  block.stored = edf_type(header, block.shape.size(), stated);
  // A block may be padded, but room for as many samples again means another type or shape than the stated.
  if (stated >= 0 && (stated < block.bytes() || (stated >= 2 * block.bytes() && stated > round_up(block.bytes(), 512))))
    header.refuse(size_key, concat("the ", block.bytes(), " bytes that its dimensions and type make"));

  const std::string order = lower_case(header.text("ByteOrder"));
  block.big_endian = order == "highbytefirst";
  if (!block.big_endian && order != "lowbytefirst" && sample_bytes(block.stored) > 1)
    header.refuse("ByteOrder", "LowByteFirst or HighByteFirst");
  if (const std::string offset = header.text("DataValueOffset"); !offset.empty()) {
    if (!number_in(offset)) header.refuse("DataValueOffset", "a number");
    block.zero = *number_in(offset);
  }
  return {block, std::max(stated, block.bytes())};
}

// Where the next header opens, or the file's size.
Index after_edf_padding(const File& file, Index offset) {
  const std::string text = text_at(file, offset, 4 * kib);
  const std::size_t next = text.find_first_not_of(edf_padding);
  if (next == std::string::npos && std::ssize(text) < 4 * kib) return file.size();
  if (next == std::string::npos || text[next] != '{')
    throw Error(concat(file.path(), " is damaged: no EDF header follows the frame that ends at byte ", offset,
                       ". Copy it again from its source"));
  return offset + static_cast<Index>(next);
}

}  // namespace

bool starts_like_edf(std::string_view start) {
  const std::size_t first = start.find_first_not_of(" \r\n");
  const std::size_t equals = start.find('=');
  // JSON opens with a brace too, but goes on with a quote.
  return first != std::string_view::npos && start[first] == '{' && equals < start.find('"') &&
         start.find(';', equals) != std::string_view::npos;
}

OpenedImage open_edf(File file) {
  std::optional<EdfHeader> general;
  std::vector<PlainBlock> blocks;
  const Index file_bytes = file.size();
  for (Index offset = after_edf_padding(file, 0); offset < file_bytes; offset = after_edf_padding(file, offset)) {
    const EdfHeader header(file, offset, general ? &*general : nullptr);
    offset = header.end();
    const bool has_samples = header.has_own("Size") || header.has_own("EDF_BinarySize");
    if (blocks.empty() && !general && header.has_own("EDF_DataFormatVersion") && !has_samples &&
        text_at(file, offset, 3).find('{') != std::string::npos) {
      general = header;
      continue;
    }
    const auto [block, bytes] = edf_block(header, file.path());
    blocks.push_back(block);
    offset += bytes;
  }
  if (const auto stated = general ? number_in(general->text("EDF_DataBlocks")) : std::nullopt;
      stated && *stated > static_cast<double>(blocks.size()))
    throw Error(
        concat(file.path(), " is truncated: it has ", blocks.size(), " of the ", *stated, " frames that it declares"));
  return {join_blocks(std::move(file), "EDF", std::move(blocks), {})};
}

}  // namespace hst
