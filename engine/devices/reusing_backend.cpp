#include "engine/devices/reusing_backend.hpp"

#include <algorithm>
#include <any>
#include <list>
#include <mutex>

#include "engine/devices/open_device.hpp"
#include "filters/device/fft.hpp"
#include "filters/project/forward.hpp"

namespace hst {
namespace {

// A caller may take turns between a few kinds of work.
constexpr Index runs_kept = 4;

class LeasedFft final : public Fft {
 public:
  explicit LeasedFft(std::shared_ptr<Fft> fft) : fft_(std::move(fft)) {}
  void forward(float* signals) override { fft_->forward(signals); }
  void inverse(float* signals) override { fft_->inverse(signals); }

 private:
  std::shared_ptr<Fft> fft_;
};

class LeasedForwardProjector final : public ForwardProjector {
 public:
  explicit LeasedForwardProjector(std::shared_ptr<ForwardProjector> projector) : projector_(std::move(projector)) {}
  void run(const ForwardProjection& job) override { projector_->run(job); }

 private:
  std::shared_ptr<ForwardProjector> projector_;
};

class LeasedBackprojector final : public Backprojector {
 public:
  explicit LeasedBackprojector(std::shared_ptr<Backprojector> projector)
      : Backprojector(projector->spec()), projector_(std::move(projector)) {}

 private:
  void backproject(const Backprojection& job) override { projector_->run(job); }

  std::shared_ptr<Backprojector> projector_;
};

}  // namespace

class ReusingBackend::Pool : public std::enable_shared_from_this<Pool> {
 public:
  struct Account {
    Index held = 0, usable = 0, budget = 0;

    void renew(Index usable_now, std::optional<Index> asked) {
      if (std::abs(usable_now - usable) > usable_now / 20) usable = usable_now;
      budget = asked.value_or(usable);
    }
  };

  explicit Pool(std::unique_ptr<Backend> backend) : info_(backend->device()) { queues_.push_back(std::move(backend)); }

  Backend& queue(Index number) {
    const std::lock_guard lock(mutex_);
    return *queues_[number];
  }
  Index take_queue(Backend& parent) {
    const std::lock_guard lock(mutex_);
    if (idle_queues_.empty()) {
      idle_queues_.reserve(queues_.size());  // So that giving one back cannot fail.
      queues_.push_back(parent.another_queue());
      ++allocations_;
      return std::ssize(queues_) - 1;
    }
    const auto lowest = std::min_element(idle_queues_.begin(), idle_queues_.end());
    const Index number = *lowest;
    idle_queues_.erase(lowest);
    return number;
  }
  void give_queue(Index number) {
    const std::lock_guard lock(mutex_);
    idle_queues_.push_back(number);
  }

  // The thing is in use for as long as a copy of the result lives.
  template <class Thing, class Key, class Make>
  std::shared_ptr<Thing> lease(const Key& key, Index bytes, bool on_host, const Make& make) {
    const std::lock_guard lock(mutex_);
    auto found = std::find_if(items_.begin(), items_.end(), [&](const Item& it) {
      const Key* kept = std::any_cast<Key>(&it.key);
      return it.idle && kept != nullptr && *kept == key;
    });
    if (found == items_.end()) {
      Account& account = on_host || !info_.is_gpu ? host_ : gpu_;
      drop_idle([&](const Item& item) { return item.account == &account && account.held + bytes > account.budget; });
      std::shared_ptr<Thing> thing;
      try {
        thing = make();
      } catch (const Error&) {  // Others may have taken the memory that was free.
        if (drop_idle([](const Item&) { return true; }) == 0) throw;
        thing = make();
      }
      found = items_.emplace(items_.end(), key, std::move(thing), bytes, &account);
      account.held += bytes;
      ++allocations_;
    }
    items_.splice(items_.end(), items_, found);
    std::shared_ptr<Thing> leased(static_cast<Thing*>(found->thing.get()),
                                  [pool = weak_from_this(), kept = found->thing, item = &*found](Thing*) mutable {
                                    const auto alive = pool.lock();
                                    kept.reset();
                                    if (alive) item->idle = true;
                                  });
    found->idle = false;
    found->last_run = run_;
    return leased;
  }

  Budgets begin_run(Budgets budgets) {
    const std::lock_guard lock(mutex_);
    ++run_;
    drop_idle([&](const Item& item) { return item.last_run < run_ - runs_kept; });
    host_.renew(usable_host_bytes(host_.held), budgets.host_bytes);
    budgets.host_bytes = host_.budget;
    if (info_.is_gpu) {
      gpu_.renew(usable_gpu_bytes(info_.ordinal, gpu_.held), budgets.gpu_bytes);
      budgets.gpu_bytes = gpu_.budget = std::min(gpu_.budget, gpu_.usable);
    }
    drop_idle([](const Item& item) { return item.account->held > item.account->budget; });
    return budgets;
  }

  Index budget_bytes() {
    const std::lock_guard lock(mutex_);
    return info_.is_gpu ? gpu_.budget : host_.budget;
  }
  Index allocations() const { return allocations_; }

 private:
  struct Item {
    Item(std::any name, std::shared_ptr<void> made, Index size, Account* charged)
        : key(std::move(name)), thing(std::move(made)), bytes(size), account(charged) {}

    std::any key;
    std::shared_ptr<void> thing;
    Index bytes;
    Account* account;
    Index last_run = 0;
    std::atomic<bool> idle = true;  // Set without the lock.
  };

  // The longest unused come first.
  template <class Predicate>
  Index drop_idle(const Predicate& wanted) {
    return static_cast<Index>(items_.remove_if([&](const Item& item) {
      if (!item.idle || !wanted(item)) return false;
      item.account->held -= item.bytes;
      return true;
    }));
  }

  DeviceInfo info_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Backend>> queues_;
  std::vector<Index> idle_queues_;
  Account host_, gpu_;
  std::list<Item> items_;  // After the queues, which plans must not outlive.
  Index run_ = 0;
  std::atomic<Index> allocations_ = 0;
};

ReusingBackend::ReusingBackend(std::unique_ptr<Backend> backend)
    : ReusingBackend(std::make_shared<Pool>(std::move(backend)), 0) {}

ReusingBackend::ReusingBackend(std::shared_ptr<Pool> pool, Index number)
    : pool_(std::move(pool)), number_(number), queue_(pool_->queue(number)) {}

ReusingBackend::~ReusingBackend() {
  if (number_ == 0) return;
  try {
    queue_.wait();  // After a failure, it may still be copying into a buffer that the next run gets.
    pool_->give_queue(number_);
  } catch (const Error&) {  // A queue that failed is not used again.
  }
}

Budgets ReusingBackend::begin_run(Budgets asked) { return pool_->begin_run(asked); }
Index ReusingBackend::budget_bytes() const { return pool_->budget_bytes(); }
Index ReusingBackend::allocations() const { return pool_->allocations(); }

std::unique_ptr<Backend> ReusingBackend::another_queue() {
  return std::unique_ptr<Backend>(new ReusingBackend(pool_, pool_->take_queue(queue_)));
}

Buffer ReusingBackend::lease_buffer(Index bytes, bool staging) {
  queue_.wait();  // As freeing would have, for work that still uses a buffer that was given back.
  auto leased = pool_->lease<Buffer>(std::pair(staging, bytes), bytes, staging, [&] {
    return std::make_shared<Buffer>(staging ? queue_.allocate_staging(bytes) : queue_.allocate(bytes));
  });
  void* data = leased->as<void>();
  return {data, bytes, [kept = std::move(leased)](void*) mutable { kept.reset(); }};
}

Buffer ReusingBackend::allocate(Index bytes) { return lease_buffer(bytes, false); }
Buffer ReusingBackend::allocate_staging(Index bytes) { return lease_buffer(bytes, true); }

std::unique_ptr<Fft> ReusingBackend::plan_fft(const FftShape& shape) {
  return std::make_unique<LeasedFft>(
      pool_->lease<Fft>(std::pair(number_, shape), shape.bytes(), false, [&] { return queue_.plan_fft(shape); }));
}

std::unique_ptr<Backprojector> ReusingBackend::make_backprojector(const BackprojectorSpec& spec) {
  return std::make_unique<LeasedBackprojector>(
      pool_->lease<Backprojector>(std::pair(number_, spec), spec.footprint(device().is_gpu).on_device(), false,
                                  [&] { return queue_.make_backprojector(spec); }));
}

std::unique_ptr<ForwardProjector> ReusingBackend::make_forward_projector(const ForwardSpec& spec) {
  const std::tuple key(number_, spec.projector, spec.detector.columns, spec.detector.axis.center, spec.side,
                       spec.planes, spec.burst, spec.portable,
                       std::vector(spec.angles_deg.begin(), spec.angles_deg.end()));
  return std::make_unique<LeasedForwardProjector>(pool_->lease<ForwardProjector>(
      key, spec.footprint().on_device(), false, [&] { return queue_.make_forward_projector(spec); }));
}

}  // namespace hst
