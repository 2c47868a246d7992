// The memory that work may use, and the memory that it needs.
#pragma once

#include <algorithm>

#include "filters/device/backend.hpp"

namespace hst {

struct Footprint {
  Index buffers = 0;    // What the back end's meter counts, to the byte.
  Index allowance = 0;  // More on the device, of which only the most is known beforehand, such as cuFFT's work area.
  Index host = 0;       // Host memory that is none of these.

  Index on_device() const { return buffers + allowance; }
  Footprint operator+(const Footprint& more) const {
    return {buffers + more.buffers, allowance + more.allowance, host + more.host};
  }
  // The larger of each kind.
  Footprint or_else(const Footprint& other) const {
    return {std::max(buffers, other.buffers), std::max(allowance, other.allowance), std::max(host, other.host)};
  }
};

struct Machine {
  DeviceInfo device;
  Index host_bytes = 0;
  Index device_bytes = 0;  // Of each GPU. The CPU's buffers come out of the host's budget.
  int threads = 1;
  Index devices = 1;
  Footprint taken;  // Out of the budgets already, by less(). A refusal names the whole.

  Index device_budget() const { return device.is_gpu ? device_bytes : host_bytes; }
  Index host_share_of(const Footprint& used) const { return used.host + (device.is_gpu ? 0 : used.on_device()); }

  Machine less(const Footprint& used) const {
    Machine rest = *this;
    rest.host_bytes -= host_share_of(used);
    if (device.is_gpu) rest.device_bytes -= used.on_device();
    rest.taken = taken + used;
    return rest;
  }
  bool fits(const Footprint& used) const {
    return host_share_of(used) <= host_bytes && (!device.is_gpu || used.on_device() <= device_bytes);
  }

  // Steps that pass their data many times take it in tiles. Each knows its fastest on a GPU.
  Index tile_bytes(Index on_a_gpu) const {
    return std::min(device.is_gpu ? on_a_gpu : threads * mib, device_budget() / 32);
  }
};

}  // namespace hst
