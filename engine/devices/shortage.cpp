#include "engine/devices/shortage.hpp"

namespace hst {
namespace {

// To a size that size_text() gives exactly, so that it can be typed back.
Index round_budget(Index bytes) {
  Index unit = kib;
  while (bytes >= unit * kib && unit < gib * kib) unit *= kib;
  return round_up(std::max(bytes, kib), unit / 2);
}

Machine with_room_for(Machine machine, const Footprint& needed) {
  if (const Index bytes = machine.host_share_of(needed); bytes > machine.host_bytes)
    machine.host_bytes = round_budget(bytes);
  if (machine.device.is_gpu && needed.on_device() > machine.device_bytes)
    machine.device_bytes = round_budget(needed.on_device());
  return machine;
}

std::string refusal_text(std::string_view work, const Machine& given, const Machine& enough) {
  std::string sizes, options;
  const auto name = [&](Index Machine::*bytes, const char* memory, const char* option) {
    if (enough.*bytes <= given.*bytes) return;
    sizes += concat(sizes.empty() ? "" : ", and ", size_text(enough.*bytes), " (", enough.*bytes, " bytes) of ", memory,
                    " memory, but the budget is ", size_text(given.*bytes));
    options += concat(options.empty() ? "" : " and ", option);
  };
  name(&Machine::host_bytes, "host", "--memory");
  name(&Machine::device_bytes, "GPU", "--gpu-memory");
  return concat(work, " needs at least ", sizes, "; raise ", options);
}

}  // namespace

void require_room(const Machine& machine, const Footprint& used, std::string_view work) {
  if (machine.fits(used)) return;
  const Footprint& taken = machine.taken;
  const Machine whole = machine.less({-taken.buffers, -taken.allowance, -taken.host});
  throw Shortage(refusal_text(work, whole, with_room_for(whole, taken + used)), taken + used);
}

void check_budgets(const Machine& machine, std::string_view work, std::string_view other_way,
                   const std::function<void(const Machine&)>& plan) {
  Machine enough = machine;
  bool was_short = false;
  for (;; was_short = true) {
    try {
      plan(enough);
      break;
    } catch (const Shortage& shortage) {
      enough = with_room_for(enough, shortage.needed());
    }
  }
  if (was_short) throw Error(concat(refusal_text(work, machine, enough), other_way.empty() ? "" : ", or ", other_way));
}

}  // namespace hst
