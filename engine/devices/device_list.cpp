#include "engine/devices/device_list.hpp"

#include <algorithm>
#include <future>

#include "engine/devices/open_device.hpp"
#include "engine/devices/reusing_backend.hpp"

namespace hst {
namespace {

// A context takes a good part of a second to make, so several are made side by side.
std::future<std::unique_ptr<Backend>> start_opening(std::string name) {
  return std::async(std::launch::async, [name = std::move(name)] { return open_backend(name); });
}

void announce(const Backend& backend, const Observer& observer) {
  observer.note(concat("device: ", backend.device().name(), " (", backend.device().model, ")"));
}

}  // namespace

std::string joined_names(std::span<Backend* const> devices) {
  std::string text = devices.front()->device().name();
  for (const Backend* other : devices.subspan(1))
    text += concat(',', other->device().is_gpu ? to_text(other->device().ordinal) : other->device().name());
  return text;
}

DeviceList::DeviceList(const Settings& settings, const Observer& observer, Index most)
    : budgets_(Budgets::of(settings)) {
  const std::vector<std::string> names = split_devices(settings.device);
  std::vector<std::future<std::unique_ptr<Backend>>> others;
  for (const std::string& name : std::span(names).subspan(1)) others.push_back(start_opening(name));
  add(open_backend(names.front(), static_cast<int>(settings.threads.value_or(0)), observer));
  for (auto& other : others) {
    add(other.get());
    announce(*backends_.back(), observer);
  }
  if (settings.device == "auto" && backends_.front()->device().is_gpu) add_peers(most, observer);
  if (backends_.size() > 1) reuse();  // Each claim of slabs is a run of the pipeline.
}

void DeviceList::reuse() {
  if (!pools_.empty()) return;
  for (std::size_t i = 0; i < backends_.size(); ++i) {
    auto pool = std::make_unique<ReusingBackend>(std::move(backends_[i]));
    pointers_[i] = pools_.emplace_back(pool.get());
    backends_[i] = std::move(pool);
  }
}

void DeviceList::share_among(Index processes) {
  const DeviceInfo& first = backends_.front()->device();
  if (first.is_gpu && processes > 1 && !budgets_.gpu_bytes)
    budgets_.gpu_bytes = usable_gpu_bytes(first.ordinal) / processes;
}

Budgets DeviceList::begin_run() {
  Budgets budgets = budgets_;
  for (ReusingBackend* pool : pools_) budgets = pool->begin_run(budgets);  // Each can only lower them.
  return budgets;
}

void DeviceList::add(std::unique_ptr<Backend> backend) {
  pointers_.push_back(backends_.emplace_back(std::move(backend)).get());
}

// All follow one plan, which a display adapter or a GPU filled by another job would spoil.
void DeviceList::add_peers(Index most, const Observer& observer) {
  std::vector<std::future<std::unique_ptr<Backend>>> peers;
  const Index gpus = std::min<Index>(most, std::ssize(visible_gpus()));
  for (Index number = 1; number < gpus; ++number) peers.push_back(start_opening(concat("cuda:", number)));
  const Backend& first = *backends_.front();
  for (Index number = 1; number <= std::ssize(peers); ++number) {
    std::unique_ptr<Backend> peer;
    std::string objection;
    try {
      peer = peers[number - 1].get();
      if (peer->device().compute_capability != first.device().compute_capability) objection = "is of another kind";
      if (usable_bytes(*peer) < usable_bytes(first) / 2) objection = "has far less free memory";
    } catch (const Error&) {
      objection = "cannot be opened";
    }
    if (!objection.empty()) {
      observer.note(concat("cuda:", number, " is left out, since it ", objection));
      continue;
    }
    announce(*peer, observer);
    add(std::move(peer));
  }
}

}  // namespace hst
