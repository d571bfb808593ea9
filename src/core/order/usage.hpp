// Stream order. Everything that device work can touch notes which streams used which of its bytes.
// Noting is a few stores; an event is recorded only when another stream or the host must wait.
#pragma once

#include <memory>
#include <vector>

#include "core/order/timeline.hpp"
#include "support/spin_lock.hpp"

namespace kerna {

using backend::Span;

inline constexpr Span all_bytes{0, UINT64_MAX};

// The smallest span that covers both.
inline Span hull(const Span& a, const Span& b) {
  return {std::min(a.first, b.first), std::max(a.last, b.last)};
}

class Usage {
 public:
  Usage() { uses_.reserve(usual_capacity); }

  // Orders the timeline's next work after each use that it conflicts with, and notes it.
  // Needs the lock of that timeline's stream.
  void order(Timeline& timeline, const Span& span, bool writes);

  // Marks for the unfinished uses that such a use would conflict with, but for those on `skipped`.
  std::vector<Mark> conflicts(const Span& span = all_bytes, bool writes = true,
                              const Timeline* skipped = nullptr);

  // For when no marks can be had; see Timeline::wait_ignoring_errors().
  void wait_ignoring_errors() noexcept;

  // Whether all uses on other timelines are known to have finished. Makes no driver call.
  bool is_free_for(const Timeline* timeline);

  // Pooled memory keeps its uses, so that its next array's work follows its last array's.
  void pass_on();
  std::vector<Mark> inherited();

 private:
  // Past this, the uses of one stream are merged, which can cost overlap but never order.
  static constexpr size_t usual_capacity = 16;

  struct Use {
    bool has_finished() const { return timeline->has_finished(ticket); }
    bool conflicts_with(const Span& other, bool other_writes) const {
      return (writes || other_writes) && span.overlaps(other);
    }

    std::shared_ptr<Timeline> timeline;
    uint64_t ticket;
    Span span;
    bool writes;
    bool is_inherited;
  };

  void add(Timeline& timeline, uint64_t ticket, const Span& span, bool writes);

  template <class Predicate>
  std::vector<Mark> marks(Predicate is_wanted);

  SpinLock lock_;
  std::vector<Use> uses_;
};

class Stream;

// Something that device work uses, and that must therefore outlast that work.
class Resource : public std::enable_shared_from_this<Resource> {
 public:
  virtual ~Resource() = default;

  // Whether nothing outside Kerna can reach it, so that launches on it may be gathered.
  bool is_private() const { return visibility_ == Visibility::hidden; }
  // Only for what is new, or comes from the pool.
  void set_private(bool is_private);
  // Call before its address leaves Kerna. On return, no launch on it is held, now or later.
  void expose();

  // The stream in whose capture by another library it was written, while that capture lasts.
  std::shared_ptr<Stream> capturing_stream() const;
  void set_capturing_stream(const std::shared_ptr<Stream>& stream);

  Usage usage;
  // A stream on which its owner does work that Kerna cannot see.
  std::shared_ptr<Stream> home;

 private:
  enum class Visibility : uint8_t { hidden, being_exposed, exposed };

  std::atomic<Visibility> visibility_ = Visibility::exposed;
  mutable SpinLock capture_lock_;
  std::weak_ptr<Stream> captured_on_;
};

// The ticket under which one particular access was last noted. While that ticket is open, the same
// access needs no ordering: any use that conflicts with it would have sealed the ticket.
struct Stamp {
  Stamp() = default;
  Stamp(const Stamp&) {}

  mutable std::atomic<uint64_t> ticket = 0;
};

struct Access {
  Resource* resource;
  Span span;
  bool writes;
  const Stamp* stamp;
};

}  // namespace kerna
