#include "core/order/usage.hpp"

#include <algorithm>

#include "core/order/stream.hpp"

namespace kerna {

void Usage::order(Timeline& timeline, const Span& span, bool writes) {
  const std::lock_guard lock(lock_);
  Use* repeated = nullptr;
  for (Use& use : uses_) {
    if (use.timeline.get() != &timeline) {
      if (use.conflicts_with(span, writes)) timeline.follow(*use.timeline, use.ticket);
    } else if (use.span == span && use.writes == writes) {
      repeated = &use;
    }
  }
  // Only now: this use may stand in for those it follows, so whoever seals its ticket must find the
  // waits for them already in the queue.
  const uint64_t ticket = timeline.issue();
  if (!repeated) return add(timeline, ticket, span, writes);
  repeated->ticket = ticket;
  repeated->is_inherited = false;
}

void Usage::add(Timeline& timeline, uint64_t ticket, const Span& span, bool writes) {
  // Whatever would wait for a use that the new one covers and follows now waits for the new one.
  std::erase_if(uses_, [&](const Use& use) {
    return use.has_finished() || (span.covers(use.span) && (writes || !use.writes) &&
                                  timeline.follows(*use.timeline, use.ticket));
  });
  if (uses_.size() >= usual_capacity) {
    const auto is_own = [&](const Use& use) { return use.timeline.get() == &timeline; };
    const auto oldest = std::ranges::find_if(uses_, is_own);
    if (oldest != uses_.end()) {
      // Merging old uses, not the new one, keeps a pipeline's latest chunks apart.
      const auto next = std::find_if(oldest + 1, uses_.end(), is_own);
      if (next != uses_.end()) {
        next->ticket = std::max(next->ticket, oldest->ticket);
        next->span = hull(next->span, oldest->span);
        next->writes |= oldest->writes;
        next->is_inherited |= oldest->is_inherited;
        uses_.erase(oldest);
      }
    }
  }
  uses_.push_back({timeline.shared_from_this(), ticket, span, writes, false});
}

template <class Predicate>
std::vector<Mark> Usage::marks(Predicate is_wanted) {
  std::vector<Mark> found;
  const std::lock_guard lock(lock_);
  for (const Use& use : uses_) {
    if (!use.has_finished() && is_wanted(use)) found.push_back(use.timeline->mark(use.ticket));
  }
  return found;
}

std::vector<Mark> Usage::conflicts(const Span& span, bool writes, const Timeline* skipped) {
  return marks([&](const Use& use) {
    return use.timeline.get() != skipped && use.conflicts_with(span, writes);
  });
}

void Usage::wait_ignoring_errors() noexcept {
  const std::lock_guard lock(lock_);
  for (const Use& use : uses_) {
    if (!use.has_finished()) use.timeline->wait_ignoring_errors();
  }
}

bool Usage::is_free_for(const Timeline* timeline) {
  const std::lock_guard lock(lock_);
  return std::ranges::all_of(
      uses_, [&](const Use& use) { return use.timeline.get() == timeline || use.has_finished(); });
}

void Usage::pass_on() {
  const std::lock_guard lock(lock_);
  std::erase_if(uses_, [](const Use& use) { return use.has_finished(); });
  for (Use& use : uses_) use.is_inherited = true;
}

std::vector<Mark> Usage::inherited() {
  return marks([](const Use& use) { return use.is_inherited; });
}

void Resource::set_private(bool is_private) {
  captured_on_.reset();
  visibility_.store(is_private ? Visibility::hidden : Visibility::exposed,
                    std::memory_order_relaxed);
}

void Resource::expose() {
  if (visibility_ == Visibility::exposed) return;
  visibility_ = Visibility::being_exposed;
  send_held_launches();
  visibility_ = Visibility::exposed;
}

std::shared_ptr<Stream> Resource::capturing_stream() const {
  if (is_private()) return nullptr;
  if (home && home->is_captured()) return home;
  std::unique_lock lock(capture_lock_);
  const std::shared_ptr<Stream> stream = captured_on_.lock();
  lock.unlock();
  return stream && stream->is_captured() ? stream : nullptr;
}

void Resource::set_capturing_stream(const std::shared_ptr<Stream>& stream) {
  const std::lock_guard lock(capture_lock_);
  captured_on_ = stream;
}

}  // namespace kerna
