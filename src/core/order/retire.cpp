#include "core/order/retire.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "core/device.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

struct Retired {
  bool is_unused() const {
    try {
      return std::ranges::all_of(marks, &Mark::has_happened);
    } catch (const Error&) {
      // Perhaps only the query failed, and the work runs on.
      for (const Mark& mark : marks) mark.timeline->wait_ignoring_errors();
      return true;
    }
  }

  std::shared_ptr<const void> resource;
  const Device* stalls;
  std::vector<Mark> marks;
};

struct Waiting {
  std::mutex mutex;
  std::list<Retired> plain;
  std::list<Retired> stalling;
  std::atomic<bool> has_plain = false;
  std::atomic<bool> has_stalling = false;
};

Waiting& waiting() {
  static auto& lists = *new Waiting;
  return lists;
}

// Set when this thread retires something that stalls, so that a release frees it at once if it can.
thread_local bool has_new_stalling = false;

}  // namespace

void retire(std::unique_ptr<Resource> resource, const Device* stalls) noexcept {
  try {
    std::vector<Mark> marks = resource->usage.conflicts();
    Waiting& lists = waiting();
    const std::lock_guard lock(lists.mutex);
    (stalls ? lists.stalling : lists.plain).push_back({std::move(resource), stalls, marks});
    (stalls ? lists.has_stalling : lists.has_plain) = true;
    has_new_stalling |= stalls != nullptr;
  } catch (const std::exception&) {
    if (resource) resource->usage.wait_ignoring_errors();
  }
}

void retire(Mark last) {
  Waiting& lists = waiting();
  const std::lock_guard lock(lists.mutex);
  lists.plain.push_back({nullptr, nullptr, {std::move(last)}});
  lists.has_plain = true;
}

std::function<void()> releasing_later(std::shared_ptr<const void> owner) {
  const auto entry = std::make_shared<std::list<Retired>>();
  entry->push_back({std::move(owner), nullptr, {}});
  return [entry] {
    Waiting& lists = waiting();
    const std::lock_guard lock(lists.mutex);
    lists.plain.splice(lists.plain.end(), *entry);
    lists.has_plain = true;
  };
}

void destroy_retired(Sweep sweep) {
  Waiting& lists = waiting();
  const bool tries_stalling =
      lists.has_stalling && (std::exchange(has_new_stalling, false) || sweep != Sweep::oldest);
  if (!lists.has_plain && !tries_stalling) return;

  std::list<Retired> unused;  // Declared first, so destroyed after the lock is released.
  const std::lock_guard lock(lists.mutex);
  for (auto next = lists.plain.begin(); next != lists.plain.end();) {
    const auto entry = next++;
    if (entry->is_unused()) {
      unused.splice(unused.end(), lists.plain, entry);
    } else if (sweep == Sweep::oldest) {
      break;
    }
  }
  for (auto next = lists.stalling.begin(); tries_stalling && next != lists.stalling.end();) {
    const auto entry = next++;
    if (entry->is_unused() && (sweep == Sweep::stalling || entry->stalls->is_idle())) {
      unused.splice(unused.end(), lists.stalling, entry);
    }
  }
  lists.has_plain = !lists.plain.empty();
  lists.has_stalling = !lists.stalling.empty();
}

}  // namespace kerna
