// A stream: the one door through which work reaches a device, in order with all that it touches.
#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "core/device.hpp"
#include "core/order/recording.hpp"

namespace kerna {

// A timed point in a stream's work.
struct Event {
  void wait(const Deadline& deadline) const;

  Device& device;
  Mark mark;
};

double seconds_between(const Event& start, const Event& end);

class Stream : public std::enable_shared_from_this<Stream> {
 public:
  enum class Origin { context_default, created, adopted };

  Stream(Device& device, std::unique_ptr<backend::Queue> queue, Origin origin);
  ~Stream();

  Device& device() const { return device_; }
  const std::shared_ptr<Timeline>& timeline() const { return timeline_; }
  bool is_adopted() const { return origin_ == Origin::adopted; }
  void* native();
  // Whether another library is capturing it into a graph.
  bool is_captured() const { return is_exposed_ && timeline_->properties().is_captured(); }
  // Whether its work goes into a graph, of Kerna's or another library's.
  bool is_replayed() const { return is_recording_ || is_captured(); }

  // Gives the work to the queue; or, while recording, keeps it as a Command. If memory runs out, it
  // empties the pool and tries again, so hold no lock.
  void submit(std::initializer_list<Access> accesses, const Work& given);

  // The same with no second try, for any kind of Work.
  template <class Kind>
  void submit_once(std::span<const Access> accesses, const Kind& given) {
    const uint64_t ticket = timeline_->open_ticket();
    bool are_noted = !is_replayed();
    for (const Access& access : accesses) {
      are_noted &= access.stamp->ticket.load(std::memory_order_acquire) == ticket;
    }
    // A loop of launches takes this way, which locks nothing and writes nothing.
    if (are_noted) [[likely]] {
      give(accesses, given);
      if (timeline_->open_ticket() != ticket) [[unlikely]]
        note_again(accesses);
      return;
    }
    submit_in_order(accesses, given);
  }

  void launch(std::span<const Access> accesses, const backend::Launch& launch) {
    submit_once(accesses, launch);
  }

  void synchronize(const Deadline& deadline);
  // The same wait, even while recording.
  void finish(const Deadline& deadline);
  // The part of that wait that a deadline can end. It does nothing if there is none.
  void poll(const Deadline& deadline);
  // Waits likewise, but makes no driver call if there can be nothing to wait for.
  void drain(const Deadline& deadline);

  Event record_event();
  void wait_for(const Event& event);
  void wait_for(Stream& other);
  // Notes an access by work that the caller gives the native queue.
  void note(const Access& access);

  void begin_recording();
  bool is_recording() const { return is_recording_; }
  std::unique_ptr<Recording> end_recording();
  // `action` completes "cannot ...".
  void refuse_if_recording(const char* action) const;

 private:
  void give(std::span<const Access> accesses, const backend::Launch& launch) const {
    timeline_->launch(accesses, launch);
  }
  void give(std::span<const Access> accesses, const Work& given) const;
  std::shared_ptr<Stream> capturing_stream(std::span<const Access> accesses);
  void join_capture(std::span<const Access> accesses, const Work& given);
  void submit_in_order(std::span<const Access> accesses, const Work& given);
  uint64_t order(std::span<const Access> accesses);
  void note_again(std::span<const Access> accesses);
  Stream* unordered_home_stream(const Access& access) const;

  Device& device_;
  const std::shared_ptr<Timeline> timeline_;
  const Origin origin_;
  std::atomic<bool> may_hold_unseen_work_;
  std::atomic<bool> is_exposed_;            // Someone else has its native handle.
  std::atomic<bool> is_recording_ = false;  // for those who must not wait for the lock

  std::mutex mutex_;
  std::unique_ptr<Recording> recording_;
};

}  // namespace kerna
