#include "filters/device/arena.hpp"

#include "filters/device/fft.hpp"

namespace hst {

Arena::Arena(Machine machine, Backend* backend) : machine_(std::move(machine)), backend_(backend) {}

Arena::Arena(Backend& backend, int threads) : Arena({backend.device(), INT64_MAX, INT64_MAX, threads}, &backend) {}

void* Arena::take_bytes(Index bytes) {
  footprint_.buffers += bytes;
  if (backend_ == nullptr || bytes == 0) return nullptr;
  return keep(std::make_shared<Buffer>(backend_->allocate(bytes)))->as<void>();
}

void Arena::fill(void* data, Index bytes, std::span<const std::byte> values) {
  if (std::ssize(values) != bytes) throw Error("internal error: a table is not of the size that was planned");
  backend_->copy({data, values.data(), bytes});
  backend_->wait();
}

Allocation<std::byte> Arena::take_staging(Index bytes) {
  (machine_.device.is_gpu ? footprint_.host : footprint_.buffers) += bytes;
  if (backend_ == nullptr || bytes == 0) return {nullptr, bytes};
  return {keep(std::make_shared<Buffer>(backend_->allocate_staging(bytes)))->as<std::byte>(), bytes};
}

Fft* Arena::plan_fft(const FftShape& shape) {
  // Its work area may be as large as the data.
  const Footprint work =
      machine_.device.is_gpu ? Footprint{.allowance = shape.bytes()} : Footprint{.host = shape.bytes()};
  return adopt<Fft>(work, [&](Backend& backend) { return backend.plan_fft(shape); });
}

}  // namespace hst
