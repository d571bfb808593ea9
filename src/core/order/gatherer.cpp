#include "core/order/gatherer.hpp"

#include <algorithm>
#include <bit>

#include "core/order/flush_timer.hpp"
#include "core/order/usage.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

using namespace std::chrono_literals;
using backend::Argument;

// These go straight to the driver, so that a short burst loses nothing, and the GPU has work while
// the first chain fills.
constexpr uint32_t leading_launches = 8;
// A shorter burst than this gains nothing from its one chain, and is likely to come again.
constexpr uint32_t paying_burst = 20;
// A host that is slower than this between two launches would gain little.
constexpr auto max_gap = 15us * host_slowdown;
constexpr size_t max_held_arguments = 1024;
constexpr size_t max_held_value_bytes = 32 << 10;
// Past this, a kernel changes how the GPU divides its cache, and is seldom short.
constexpr uint64_t max_held_shared_bytes = 48 << 10;

// Tools that watch launches should see each where the program makes it.
bool is_gathering_wanted() {
  if (const auto setting = environment_switch("KERNA_BATCH")) return *setting;
  constexpr const char* tools[] = {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH",
                                   "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
                                   "NV_SANITIZER_INJECTION_PORT_BASE"};
  return environment("CUDA_LAUNCH_BLOCKING").value_or("0") == "0" &&
         std::ranges::none_of(tools,
                              [](const char* name) { return environment(name).has_value(); });
}

bool are_private(std::span<const Access> accesses) {
  return std::ranges::all_of(accesses,
                             [](const Access& access) { return access.resource->is_private(); });
}

// Whether its accesses show all that it does.
bool is_self_contained(const backend::Launch& launch) {
  const compile::Reach& reach = launch.kernel->reach;
  return reach.is_known && std::ranges::all_of(reach.bases, [&](uint32_t index) {
           const Argument& base = launch.arguments[index];
           return base.kind == Argument::Kind::memory ||
                  (base.kind == Argument::Kind::address && base.immediate[0] == 0);
         });
}

bool suits_a_chain(const backend::Launch& launch) {
  const backend::KernelLimits& limits = launch.kernel->limits;
  // A node that is set anew keeps its attributes, of which the cluster is one.
  return launch.attributes.is_empty() && !limits.needs.grid_counts_clusters &&
         limits.static_shared_bytes + launch.geometry.shared_bytes <= max_held_shared_bytes;
}

}  // namespace

std::shared_ptr<Gatherer> Gatherer::create(std::shared_ptr<backend::Queue> queue,
                                           DeferredError& errors) {
  if (!queue->has_chains() || !is_gathering_wanted()) return nullptr;
  return std::make_shared<Gatherer>(std::move(queue), errors);
}

void Gatherer::launch(std::span<const Access> accesses, const backend::Launch& launch) {
  const uint32_t burst = burst_.load(std::memory_order_relaxed);
  // A kernel's first launch loads it and sizes the threads' stacks, either of which can fail.
  const bool has_run = launch.kernel->has_run.load(std::memory_order_relaxed);
  if (burst < paying_burst) burst_.store(burst + 1, std::memory_order_relaxed);
  const bool was_short = last_burst_.load(std::memory_order_relaxed) < paying_burst;
  const bool may_wait = burst >= (was_short ? paying_burst : leading_launches) && has_run &&
                        are_private(accesses) && suits_a_chain(launch) && is_self_contained(launch);
  if (may_wait && hold(accesses, launch)) return;
  if (held_count_.load(std::memory_order_acquire) != 0) lock_and_send();
  queue_->launch(launch);
  if (!has_run) launch.kernel->has_run.store(true, std::memory_order_relaxed);
  if (may_wait) last_launch_.store(Clock::now(), std::memory_order_relaxed);
}

bool Gatherer::hold(std::span<const Access> accesses, const backend::Launch& launch) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (now - last_launch_.load(std::memory_order_relaxed) > max_gap) {
    wanted_length_ = Chains::shortest;
    return false;
  }
  last_launch_.store(now, std::memory_order_relaxed);
  if (is_stopped_ || errors_.is_set() || (held_.capacity() == 0 && !prepare())) return false;
  // Again under the lock, which whoever gives out an address takes afterwards.
  if (!are_private(accesses) || !has_room_for(launch)) return false;

  keep(launch);
  held_count_.store(held_.size(), std::memory_order_release);
  if (held_.size() == 1) {
    due_ = now + max_delay;
    FlushTimer::instance().wake();
  }
  // Chains double in length, while there is time to fill them.
  const bool fills_a_chain =
      held_.size() % Chains::shortest == 0 && std::has_single_bit(held_.size() / Chains::shortest);
  if (fills_a_chain && (held_.size() >= wanted_length_ || due_.load() - now < max_delay * 3 / 5)) {
    const size_t next_length = std::min(2 * held_.size(), Chains::longest);
    send();
    wanted_length_ = next_length;
    last_launch_.store(Clock::now(), std::memory_order_relaxed);
  }
  return true;
}

bool Gatherer::prepare() noexcept {
  try {
    arguments_.reserve(max_held_arguments);
    values_.reserve(max_held_value_bytes);
    held_.reserve(Chains::longest);
    is_stopped_ = !FlushTimer::instance().watch(shared_from_this());
  } catch (const std::exception&) {
    is_stopped_ = true;
  }
  return !is_stopped_;
}

bool Gatherer::has_room_for(const backend::Launch& launch) const {
  size_t value_bytes = values_.size();
  for (const Argument& argument : launch.arguments) {
    if (argument.external) value_bytes += argument.bytes;
  }
  return arguments_.size() + launch.arguments.size() <= max_held_arguments &&
         value_bytes <= max_held_value_bytes;
}

void Gatherer::keep(const backend::Launch& launch) {
  const size_t first = arguments_.size();
  arguments_.insert(arguments_.end(), launch.arguments.begin(), launch.arguments.end());
  const std::span kept = std::span(arguments_).subspan(first);
  for (Argument& argument : kept) {
    const auto* value = static_cast<const std::byte*>(argument.external);
    if (value) argument.external = &*values_.insert(values_.end(), value, value + argument.bytes);
  }
  held_.emplace_back(launch).arguments = kept;
}

void Gatherer::send() noexcept {
  due_ = Clock::time_point::max();
  wanted_length_ = Chains::shortest;
  chains_.earn(held_.size());
  std::span<const backend::Launch> rest = held_;
  while (const size_t sent = chains_.send_some(rest, *queue_)) rest = rest.subspan(sent);
  for (const backend::Launch& launch : rest) {
    try {
      queue_->launch(launch);
    } catch (const Error& error) {
      errors_.set(std::make_exception_ptr(error.prefixed("an earlier launch did not run: ")));
    } catch (const std::exception&) {
      errors_.set(std::current_exception());
    }
  }
  held_.clear();
  arguments_.clear();
  values_.clear();
  held_count_.store(0, std::memory_order_release);
}

void Gatherer::lock_and_send() noexcept {
  const std::lock_guard lock(mutex_);
  send();
}

void Gatherer::stop() noexcept {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  send();
}

void Gatherer::drop_chains() {
  const std::lock_guard lock(mutex_);
  chains_.clear();
}

Gatherer::Clock::time_point Gatherer::send_if_late(Clock::time_point now) noexcept {
  if (const Clock::time_point due = due_; now < due) return due;
  // Its holder may be stuck behind a full queue, and other streams must not wait for that.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return now + max_gap;
  if (due_.load() <= now) send();
  return due_;
}

void send_held_launches() {
  for (const auto& gatherer : FlushTimer::instance().watched()) gatherer->lock_and_send();
}

void drop_all_chains() {
  for (const auto& gatherer : FlushTimer::instance().watched()) gatherer->drop_chains();
}

}  // namespace kerna
