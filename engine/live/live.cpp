// Pushes copy frames into a ring of slots. A worker takes them from there to the window, and requests read the window.
#include "hst/live.hpp"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <thread>
#include <tuple>

#include "engine/devices/budgets.hpp"
#include "engine/devices/open_device.hpp"
#include "engine/live/memory.hpp"
#include "engine/live/series.hpp"
#include "filters/base/thread_pool.hpp"
#include "filters/device/copy_view.hpp"

namespace hst {

class Live::State {
 public:
  State(const LiveSpec& spec, const Settings& settings, Observer observer, void* cuda_stream)
      : spec_(spec),
        job_(make_live_job(spec, settings, observer)),
        observer_(std::move(observer)),
        stream_(cuda_stream),
        backend_(open_backend(settings.device, static_cast<int>(settings.threads.value_or(0)), observer_)),
        machine_(LiveMemory::checked(machine_of(std::array{backend_.get()}, Budgets::of(settings)), job_, spec)),
        arena_(machine_, backend_.get()),
        memory_(arena_, job_, spec),
        pusher_queue_(backend_->another_queue()),
        upload_queue_(backend_->another_queue()),
        copiers_(std::min(machine_.threads, 8)),
        series_(job_.detector),
        slots_(spec.queue) {
    backend_->wait();
    worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }

  void push_references(Reference kind, const AnyConstView& frames) {
    const char* name = kind == Reference::flat ? "flats" : "darks";
    if (job_.chain.input() != InputKind::counts)
      throw UsageError(concat(name, ": the setting input says that the frames are corrected already"));
    const Memory memory = admit_frames(name, frames);
    const auto lock = lock_of(push_mutex_);
    std::vector<std::byte> bytes(memory == Memory::device ? spec_.rows * spec_.columns * sample_bytes(frames.type) : 0);
    for (Index k = 0; k < frames.shape.planes; ++k) {
      AnyConstView frame = frames.planes({k, k + 1});
      if (memory == Memory::device) {
        const AnyView copy(bytes.data(), frame.type, frame.shape);
        copy_view(*pusher_queue_, copy, frame);
        pusher_queue_->wait();
        frame = read_only(copy);
      }
      series_.add(kind, frame);
    }
  }

  Index push(const AnyConstView& frames, std::span<const double> angles_deg) {
    const Memory memory = admit_frames("projections", frames);
    check_angles(angles_deg, frames.shape.planes);
    if (frames.type != spec_.type)
      throw UsageError(concat("projections: they must be ", name_of(spec_.type), ", not ", name_of(frames.type)));
    const auto held = lock_of(push_mutex_);
    if (!has_references_ || series_.is_open()) renew_references();
    Index taken = 0;
    for (Index k = 0; k < frames.shape.planes; ++k) {
      const auto has_room = [&] { return queued_ - finished_ < spec_.queue; };
      std::unique_lock lock = wait_until([&] { return spec_.when_full == WhenFull::drop || has_room(); });
      if (!has_room()) {
        ++status_.pushed;
        ++status_.dropped;
        continue;
      }
      const Index slot = queued_ % spec_.queue;
      lock.unlock();
      fill(slot, frames.planes({k, k + 1}), memory);
      slots_[slot] = {angles_deg[k], memory};
      lock.lock();
      ++status_.pushed;
      ++queued_;
      ++taken;
      changed_.notify_all();
    }
    return taken;
  }

  // Runs `use` once the window has every frame pushed so far, and keeps the worker out of it meanwhile.
  template <class Use>
  LiveStatus with_window(const Use& use) {
    refuse_fork();
    refuse_callback(window_mutex_);
    catch_up();
    const auto held = lock_of(window_mutex_);
    use(memory_.window);
    const std::lock_guard lock(mutex_);
    status_.in_window = memory_.window.count();
    return status_;
  }

  // For a request, which holds the window. It warns once.
  void judge_window() {
    if (warned_) return;
    const std::string doubt = memory_.window.doubt();
    warned_ = !doubt.empty();
    if (warned_) observer_.warn(doubt);
  }

  // Whether this process was forked from the one that has the worker.
  bool is_inherited() const { return process_ != getpid(); }

  LiveStatus status() const {
    refuse_fork();
    const std::lock_guard lock(mutex_);
    return status_;
  }
  Memory admit(std::string_view name, const AnyConstView& array) const {
    refuse_fork();
    return hst::admit(machine_.device, stream_, name, array);
  }
  Shape volume_shape(Index bin) const { return memory_.window.volume_shape(bin); }
  const DeviceInfo& device() const { return machine_.device; }
  Machine spare() const { return machine_.less(arena_.footprint()); }
  const LiveSpec& spec() const { return spec_; }
  const Observer& observer() const { return observer_; }

 private:
  struct Slot {
    double angle_deg = 0;
    Memory memory = Memory::host;
  };
  // A lock that knows its thread, so that a call from a callback is refused where it would hang.
  struct OwnedMutex {
    std::mutex mutex;
    std::atomic<std::thread::id> holder;
  };
  struct Unlock {
    void operator()(OwnedMutex* owned) const noexcept {
      owned->holder = std::thread::id();
      owned->mutex.unlock();
    }
  };

  void refuse_fork() const {
    if (is_inherited()) throw UsageError("a live engine does not survive a fork; make another in the child process");
  }
  static void refuse_callback(const OwnedMutex& owned) {
    if (owned.holder == std::this_thread::get_id())
      throw UsageError("a callback must not call the live engine that called it");
  }
  std::unique_ptr<OwnedMutex, Unlock> lock_of(OwnedMutex& owned) {
    refuse_callback(owned);
    refuse_callback(window_mutex_);
    owned.mutex.lock();
    owned.holder = std::this_thread::get_id();
    return std::unique_ptr<OwnedMutex, Unlock>(&owned);
  }

  Memory admit_frames(std::string_view name, const AnyConstView& frames) const {
    const Memory memory = admit(name, frames);
    check_shape(name, frames.shape, {frames.shape.planes, spec_.rows, spec_.columns});
    return memory;
  }

  // A failure of the worker is thrown here, once.
  template <class Ready>
  std::unique_lock<std::mutex> wait_until(const Ready& ready) {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, std::chrono::milliseconds(50), [&] { return error_ || ready(); })) {
      lock.unlock();
      observer_.throw_if_stopped();
      lock.lock();
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return lock;
  }

  void catch_up() {
    std::unique_lock lock(mutex_);
    const Index target = queued_;
    lock.unlock();
    wait_until([&] { return finished_ >= target; });
  }

  void renew_references() {
    const bool counts = job_.chain.input() == InputKind::counts;
    if (counts && series_.info().flats.empty())
      throw UsageError("push flats before the first projection, or say with the setting input that none are needed");
    if (counts && series_.info().darks == 0 && !has_references_)
      observer_.warn("there are no darks; they are taken as 0");
    catch_up();       // The frames in the queue belong to the old ones.
    series_.close();  // Were they refused, the next ones must not be averaged with them.
    has_references_ = false;
    if (job_.chain.repairs())
      for (const std::string& doubt : series_.doubts()) observer_.warn(doubt + "; push the series again without those");
    memory_.references.load(*pusher_queue_, series_, Average::mean, job_.chain.repairs(), machine_, observer_);
    has_references_ = true;
  }

  // One thread cannot copy as fast as a detector sends.
  void fill(Index slot, const AnyConstView& frame, Memory memory) {
    if (memory == Memory::device) {
      copy_view(*pusher_queue_, memory_.on_device.planes({slot, slot + 1}), frame);
      return pusher_queue_->wait();
    }
    const AnyView to = memory_.on_host.planes({slot, slot + 1});
    const Index piece_rows = ceil_div(512 * kib, spec_.columns * sample_bytes(spec_.type));
    if (piece_rows >= spec_.rows) return copy_on_host(to, frame);
    copiers_.for_each(ceil_div(spec_.rows, piece_rows), [&](Index piece, int) {
      const Range rows = Range{0, spec_.rows}.piece(piece, piece_rows);
      copy_on_host(rows_in(to, rows), rows_in(frame, rows));
    });
  }

  // It only joins a queue, so that the copies run while the batch before is filtered.
  void upload(Range frames) {
    for (Index k = frames.begin; k < frames.end && machine_.device.is_gpu; ++k)
      if (const Range slot = Range{0, 1}.shifted(k % spec_.queue); slots_[slot.begin].memory == Memory::host)
        copy_view(*upload_queue_, memory_.on_device.planes(slot), read_only(memory_.on_host.planes(slot)));
  }

  void process(Range frames) {
    const Range slots = Range{0, frames.size()}.shifted(frames.begin % spec_.queue);
    std::vector<double> angles_deg;
    for (Index slot = slots.begin; slot < slots.end; ++slot) angles_deg.push_back(slots_[slot].angle_deg);
    const auto held = lock_of(window_mutex_);
    const Index replaced =
        memory_.window.add(read_only(memory_.on_device.planes(slots)), angles_deg, memory_.references);
    const std::lock_guard lock(mutex_);
    status_.processed += frames.size();
    status_.in_window = memory_.window.count();
    status_.replaced_values = replaced;
    finished_ = frames.end;
  }

  // The frames from `first` on that have come, as far as they make one batch of adjacent slots.
  Range batch_from(Index first) const {
    const std::lock_guard lock(mutex_);
    return {first, std::min({queued_, first + LiveWindow::batch_size(job_), round_up(first + 1, spec_.queue)})};
  }

  void work(const std::stop_token& stop) {
    Range next;  // On its way up.
    for (std::unique_lock lock(mutex_);
         changed_.wait(lock, stop, [&] { return finished_ < queued_; }) && !stop.stop_requested();) {
      lock.unlock();
      try {
        if (next.empty()) upload(next = batch_from(next.end));
        const Range batch = next;
        upload_queue_->wait();
        upload(next = batch_from(batch.end));
        process(batch);
        lock.lock();
      } catch (...) {
        lock.lock();
        error_ = std::current_exception();
        status_.dropped += queued_ - finished_;
        next.begin = next.end = finished_ = queued_;
      }
      changed_.notify_all();
    }
  }

  const pid_t process_ = getpid();
  const LiveSpec spec_;
  const LiveJob job_;
  const Observer observer_;
  void* stream_;
  std::unique_ptr<Backend> backend_;
  const Machine machine_;
  Arena arena_;
  LiveMemory memory_;
  std::unique_ptr<Backend> pusher_queue_, upload_queue_;

  OwnedMutex push_mutex_;  // For these three.
  ThreadPool copiers_;
  LiveSeries series_;
  bool has_references_ = false;  // They change only while the queue is empty.

  std::vector<Slot> slots_;

  OwnedMutex window_mutex_;  // For the window, and this.
  bool warned_ = false;

  mutable std::mutex mutex_;  // For all below.
  std::condition_variable_any changed_;
  Index queued_ = 0, finished_ = 0;  // Frames, ever.
  LiveStatus status_;
  std::exception_ptr error_;
  std::jthread worker_;
};

Cut Cut::across(int dimension, double position) {
  if (dimension == 0) return {{position, 0, 0}};
  if (dimension == 1) return {{0, position, 0}, {1, 0, 0}, {0, 0, 1}};
  if (dimension == 2) return {{0, 0, position}, {1, 0, 0}, {0, 1, 0}};
  throw UsageError(concat("a cut goes across dimension 0, 1 or 2, not ", dimension));
}

Live::Live(const LiveSpec& spec, const Settings& settings, Observer observer, void* cuda_stream)
    : state_(std::make_unique<State>(spec, settings, std::move(observer), cuda_stream)) {}
Live::~Live() {
  if (state_ && state_->is_inherited()) std::ignore = state_.release();  // It would wait for the worker forever.
}
Live::Live(Live&&) noexcept = default;
Live& Live::operator=(Live&&) noexcept = default;

void Live::push_darks(const AnyConstView& frames) { state_->push_references(Reference::dark, frames); }
void Live::push_flats(const AnyConstView& frames) { state_->push_references(Reference::flat, frames); }
Index Live::push(const AnyConstView& projections, std::span<const double> angles_deg) {
  return state_->push(projections, angles_deg);
}

LiveStatus Live::slices(std::span<const Cut> cuts, View<float> images) {
  const Memory memory = state_->admit("images", images);
  check_shape("images", images.shape, {std::ssize(cuts), images.shape.rows, images.shape.columns});
  for (const Cut& cut : cuts)
    for (const auto& vector : {cut.origin, cut.down, cut.right})
      if (!std::all_of(vector.begin(), vector.end(), [](double voxels) { return std::abs(voxels) < 1e7; }))
        throw UsageError("cuts: a position or a step is not finite, or lies beyond any volume");
  return state_->with_window([&](LiveWindow& window) {
    state_->judge_window();
    window.slices(cuts, images, memory, state_->spare());
  });
}

LiveStatus Live::volume(Index bin, View<float> values) {
  const Memory memory = state_->admit("volume", values);
  check_shape("volume", values.shape, volume_shape(bin));
  return state_->with_window([&](LiveWindow& window) {
    state_->judge_window();
    window.volume(bin, values, memory, state_->spare(), state_->observer());
  });
}

Shape Live::volume_shape(Index bin) const { return state_->volume_shape(bin); }
LiveStatus Live::status() const { return state_->status(); }
std::string Live::device() const { return state_->device().name(); }

void Live::set_center(double center) {
  const Index last = state_->spec().columns - 1;
  if (!(center >= 0 && center <= static_cast<double>(last)))
    throw UsageError(concat("center ", center, " is off the detector, whose columns are 0 to ", last));
  state_->with_window([&](LiveWindow& window) { window.set_center(center); });
}

void Live::clear() {
  state_->with_window([](LiveWindow& window) { window.clear(); });
}

}  // namespace hst
