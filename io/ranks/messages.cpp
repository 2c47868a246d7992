#include "io/ranks/messages.hpp"

#include <chrono>
#include <thread>

#include "engine/settings/parse.hpp"
#include "engine/settings/table.hpp"
#include "hst/error.hpp"

namespace hst {

Message::Message(Packet packet) : sender_(packet.sender), bytes_(std::move(packet.text)), kind_(take_text()) {}

std::optional<Message> Message::receive(Transport& transport) {
  std::optional<Packet> packet = transport.receive();
  return packet ? std::optional(Message(std::move(*packet))) : std::nullopt;
}

void Message::pause() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

Message& Message::put(std::string_view field) {
  bytes_ += concat(field.size(), ':', field);
  return *this;
}

Message& Message::put(const std::vector<Range>& ranges) {
  put(std::ssize(ranges));
  for (const Range range : ranges) put(range.begin).put(range.end);
  return *this;
}

Message& Message::put(const Settings& settings) {
  for (const Setting& setting : settings_table()) put(setting.get(settings));
  return *this;
}

Message& Message::put(const PassCounts& counts) {
  const Convergence& solved = counts.convergence;
  put(counts.replaced_values).put(counts.clipped_values).put(counts.harmed_places);
  put(to_text(solved.data)).put(to_text(solved.pixels)).put(std::ssize(solved.misfits));
  for (const double misfit : solved.misfits) put(to_text(misfit));
  return *this;
}

PassCounts Message::take_counts() {
  PassCounts counts{take_number(), take_number(), take_number()};
  Convergence& solved = counts.convergence = {.data = parse_number(take_text()), .pixels = parse_number(take_text())};
  solved.misfits.resize(take_number());
  for (double& misfit : solved.misfits) misfit = parse_number(take_text());
  return counts;
}

std::string Message::take_text() {
  const std::size_t colon = bytes_.find(':', taken_);
  if (colon == std::string::npos) throw Error("a message from another rank is cut short; all need the same hst");
  const Index size = parse_integer(std::string_view(bytes_).substr(taken_, colon - taken_), 0);
  taken_ = colon + 1 + size;
  return bytes_.substr(colon + 1, size);
}

Index Message::take_number() { return parse_integer(take_text(), 0, INT64_MAX); }

std::vector<Range> Message::take_ranges() {
  std::vector<Range> ranges(take_number());
  for (Range& range : ranges) range = {take_number(), take_number()};
  return ranges;
}

Settings Message::take_settings() {
  Settings settings;
  for (const Setting& setting : settings_table()) setting.set(settings, take_text());
  return settings;
}

}  // namespace hst
