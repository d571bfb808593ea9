/**
 * @file stream.hpp
 * @brief Streams, events and graphs.
 */
#ifndef KERNA_CPP_STREAM_HPP
#define KERNA_CPP_STREAM_HPP

#include <array>
#include <kerna/cpp/device.hpp>
#include <memory>
#include <tuple>

namespace kerna {

/** A point in a stream's work. Stream::record_event() makes one. */
class Event : public Handle<kerna_event, kerna_event_release> {
 public:
  using Handle::Handle;

  /** Waits for the event. */
  void synchronize() const { check(kerna_event_synchronize(get())); }

  /** Waits likewise, but returns false if the timeout comes first. */
  [[nodiscard]] bool synchronize_for(std::chrono::nanoseconds timeout) const {
    return detail::in_time(kerna_event_synchronize_for(get(), detail::timeout_ns(timeout)));
  }
};

/** Waits for two events of one device, and gives the time from the first to the second. */
inline std::chrono::duration<double> elapsed(const Event& start, const Event& end) {
  return std::chrono::duration<double>(
      detail::fetch<double>(kerna_event_elapsed, start.get(), end.get()));
}

/// @cond
namespace detail {

template <class Body>
struct Callback {
  Body body;
  std::string failure;

  static const char* run(void* data) noexcept {
    auto& self = *static_cast<Callback*>(data);
    try {
      self.body();
      return nullptr;
    } catch (const std::exception& error) {
      return (self.failure = error.what()).c_str();
    } catch (...) {
      return "it threw something that is no std::exception.";
    }
  }

  static void end(void* data) noexcept { delete static_cast<Callback*>(data); }
};

}  // namespace detail
/// @endcond

/** A queue of work that runs in order. Where one is optional, empty means the default stream. */
class Stream : public Handle<kerna_stream, kerna_stream_release> {
 public:
  using Handle::Handle;

  /** Makes a stream. */
  explicit Stream(const Context& context)
      : Handle(detail::fetch<kerna_stream>(kerna_stream_create, context.get())) {}

  /** Makes a stream with the nearest priority that the device has. Lower numbers go first. */
  Stream(const Context& context, int32_t priority)
      : Handle(detail::fetch<kerna_stream>(kerna_stream_create_with_priority, context.get(),
                                           priority)) {}

  /** Adopts a `CUstream` or `cl_command_queue`, which stays the caller's and must outlive this. */
  static Stream wrap(const Context& context, void* native) {
    return Stream(detail::fetch<kerna_stream>(kerna_stream_wrap, context.get(), native));
  }

  /** The `CUstream` or `cl_command_queue`. */
  void* native() const { return detail::fetch<void*>(kerna_stream_get_native, get()); }

  /** The priority that it has. */
  int32_t priority() const { return detail::fetch<int32_t>(kerna_stream_get_priority, get()); }

  /** An event that happens when the work given so far has ended. */
  Event record_event() const {
    return Event(detail::fetch<kerna_event>(kerna_event_record, get()));
  }

  /** Makes later work wait for an event. */
  void wait(const Event& event) const { check(kerna_stream_wait_event(get(), event.get())); }

  /** Makes later work wait for all that `other` has been given so far. */
  void wait(const Stream& other) const { check(kerna_stream_wait_stream(get(), other.get())); }

  /**
   * Calls `function` on another thread after the stream's earlier work, as kerna_stream_call()
   * says. It gets a pointer to the first element of each array, which is pinned or managed and
   * counts as written. If it throws, the device's next wait does.
   */
  template <class Function, class... Arrays>
  void call(Function function, const Arrays&... arrays) const {
    auto body = [function = std::move(function),
                 pointers = std::tuple(arrays.host_without_waiting()...)]() mutable {
      std::apply(function, pointers);
    };
    using Held = detail::Callback<decltype(body)>;
    auto held = std::make_unique<Held>(Held{std::move(body), {}});
    const std::array<kerna_array, sizeof...(Arrays)> handles{arrays.get()...};
    check(kerna_stream_call(get(), Held::run, held.get(), Held::end, handles.data(),
                            sizeof...(Arrays)));
    static_cast<void>(held.release());  // NOLINT(bugprone-unused-return-value): now the deleter's
  }

  /** Waits for its work. */
  void synchronize() const { check(kerna_stream_synchronize(get())); }

  /** Waits likewise, but returns false if the timeout comes first. */
  [[nodiscard]] bool synchronize_for(std::chrono::nanoseconds timeout) const {
    return detail::in_time(kerna_stream_synchronize_for(get(), detail::timeout_ns(timeout)));
  }
};

/** The stream that a context's work goes to unless another is named. */
inline Stream default_stream(const Context& context) {
  return Stream(detail::fetch<kerna_stream>(kerna_context_get_stream, context.get()));
}

/** Recorded work, ready to replay. It keeps alive all that it uses. */
class Graph : public Handle<kerna_graph, kerna_graph_release> {
 public:
  using Handle::Handle;

  /**
   * Calls `enqueue()`, and keeps what it gives to `stream` without running it. If `enqueue` throws,
   * the recording is dropped and the stream works as before.
   */
  template <class Enqueue>
  static Graph record(const Stream& stream, Enqueue&& enqueue) {
    keep(stream, std::forward<Enqueue>(enqueue));
    return Graph(detail::fetch<kerna_graph>(kerna_graph_end, stream.get()));
  }

  /** Replays the work on any stream of its device, and does not wait. */
  void launch(const Stream& stream = {}) const { check(kerna_graph_launch(get(), stream.get())); }

  /**
   * Calls `launch()`, which gives `stream` one launch. That does not run, but replaces the graph's
   * launch number `index` of a kernel of that name, for later replays.
   */
  template <class Launch>
  void update(const Stream& stream, Launch&& launch, uint32_t index = 0) const {
    keep(stream, std::forward<Launch>(launch));
    check(kerna_graph_update(get(), index, stream.get()));
  }

 private:
  template <class Enqueue>
  static void keep(const Stream& stream, Enqueue&& enqueue) {
    check(kerna_graph_begin(stream.get()));
    try {
      std::forward<Enqueue>(enqueue)();
    } catch (...) {
      kerna_graph partial = nullptr;
      if (kerna_graph_end(stream.get(), &partial) == KERNA_OK) kerna_graph_release(partial);
      throw;
    }
  }
};

}  // namespace kerna

#endif
