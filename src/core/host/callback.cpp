#include "core/host/callback.hpp"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <future>
#include <map>
#include <thread>

#include "core/memory/array.hpp"
#include "core/order/retire.hpp"
#include "os/float_environment.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

thread_local bool runs_callbacks = false;
std::atomic<bool> are_callbacks_stopped = false;
std::atomic<bool> has_callback_failures = false;

class Callback final : public Resource, public backend::HostCall {
 public:
  Callback(const Device& owner, const HostFunction& given) : device(owner), function(given) {}
  ~Callback() override {
    if (is_accepted && function.deleter) function.deleter(function.data);
  }

  void start(std::function<void()> done) override;

  void start_and_wait() override {
    const auto done = std::make_shared<std::promise<void>>();
    const std::future<void> end = done->get_future();
    start([done] { done->set_value(); });
    end.wait();
  }

  const Device& device;
  const HostFunction function;
  bool is_accepted = false;  // A call that fails leaves the data to its caller.
  Stamp stamp;
};

// The one thread that runs callbacks. It is never destroyed, since drivers call until the very end.
class CallbackRunner {
 public:
  static CallbackRunner& get() {
    static auto& runner = *new CallbackRunner;
    return runner;
  }

  // The thread keeps its creator's signal mask: Julia's collector stops a thread by a signal.
  void start_thread() {
    const std::lock_guard lock(mutex_);
    if (has_thread_) return;
    std::thread([this] { serve(); }).detach();
    has_thread_ = true;
    std::atexit([] { are_callbacks_stopped = true; });
  }

  void post(const Callback& callback, std::function<void()> done) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back({&callback, std::move(done)});
    changed_.notify_all();
  }

  void stop() {
    std::unique_lock lock(mutex_);
    are_callbacks_stopped = true;
    if (runs_callbacks) return;
    changed_.wait_for(lock, std::chrono::seconds(5), [] { return !is_callback_running; });
  }

  void deliver(const Device& device) {
    const std::lock_guard lock(mutex_);
    const auto failed = failures_.extract(&device);
    has_callback_failures = !failures_.empty();
    if (!failed) return;
    const auto& [first, count] = failed.mapped();
    fail(KERNA_ERROR_STOPPED, "a callback failed, and its stream went on: {}{}", first,
         count == 1 ? "" : text("\n{} failed after it.", counted(count - 1, "more callback")));
  }

 private:
  struct Job {
    const Callback* callback;
    std::function<void()> done;
  };

  struct Failures {
    std::string first;
    uint64_t count = 0;
  };

  [[noreturn]] void serve() {
    runs_callbacks = true;
    for (std::unique_lock lock(mutex_);; lock.lock()) {
      changed_.wait(lock, [&] { return !jobs_.empty(); });
      const Job job = std::move(jobs_.front());
      jobs_.pop_front();
      if (!are_callbacks_stopped) run(*job.callback, lock);
      lock.unlock();
      const DefaultFloatEnvironment arithmetic;  // A driver may run the next kernels in here.
      job.done();
    }
  }

  void run(const Callback& callback, std::unique_lock<std::mutex>& lock) {
    is_callback_running = true;
    lock.unlock();
    const char* message = callback.function.callback(callback.function.data);
    lock.lock();
    is_callback_running = false;
    changed_.notify_all();
    if (!message) return;
    Failures& failures = failures_[&callback.device];
    if (failures.count++ == 0) failures.first = message;
    has_callback_failures = true;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_thread_ = false;
  std::deque<Job> jobs_;
  std::map<const Device*, Failures> failures_;
};

void Callback::start(std::function<void()> done) {
  CallbackRunner::get().post(*this, std::move(done));
}

}  // namespace

std::atomic<bool> is_callback_running = false;

bool is_callback_thread() { return runs_callbacks; }

void call_on_stream(Stream& stream, const HostFunction& function,
                    std::span<const Array* const> arrays) {
  std::vector<Access> accesses;
  for (const Array* array : arrays) {
    require_device(array->device(), stream.device(), "the array");
    if (!array->is_empty()) accesses.push_back(array->access(!array->is_read_only()));
  }
  CallbackRunner::get().start_thread();
  destroy_retired(Sweep::oldest);
  const auto callback = retiring(std::make_unique<Callback>(stream.device(), function));
  accesses.push_back({callback.get(), all_bytes, false, &callback->stamp});
  stream.device().making_room_for(
      [&] { stream.submit_once(accesses, Work(work::CallHost{callback.get()})); });
  callback->is_accepted = true;
}

void deliver_callback_failures(const Device& device) {
  if (has_callback_failures.load(std::memory_order_acquire)) CallbackRunner::get().deliver(device);
}

void stop_callbacks() { CallbackRunner::get().stop(); }

}  // namespace kerna
