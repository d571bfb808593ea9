// Streams and events.
#include <cstring>
#include <mutex>

#include "backends/cuda/objects.hpp"
#include "backends/cuda/registration.hpp"
#include "support/error.hpp"

namespace kerna::cuda {
namespace {

// 0 and 1 name the current context's legacy stream, and 2 the calling thread's own.
const auto legacy_stream = reinterpret_cast<StreamHandle>(1);
const auto per_thread_stream = reinterpret_cast<StreamHandle>(2);

bool is_ready(Outcome result) {
  if (result != CUDA_ERROR_NOT_READY) check(result, "wait for the device");
  return result == 0;
}

[[gnu::noinline]] Outcome launch_with(const backend::LaunchAttributes& asked, LaunchConfig config,
                                      FunctionHandle function, void** values) {
  using enum backend::LaunchAttributes::Flag;
  if (!cu.cuLaunchKernelEx) {  // Such a driver has no other attribute.
    return cu.cuLaunchCooperativeKernel(function, config.grid[0], config.grid[1], config.grid[2],
                                        config.block[0], config.block[1], config.block[2],
                                        config.shared_bytes, config.stream, values);
  }
  std::array<LaunchAttribute, 4> list;
  config.attributes = list.data();
  const auto add = [&](int id, auto... value) {
    list[config.attribute_count++] = {id, {value...}};
  };
  if (asked.has(cooperative)) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1U);
  if (asked.has(dependent)) add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1U);
  if (asked.has(clustered)) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, asked.cluster[0], asked.cluster[1],
        asked.cluster[2]);
  }
  if (asked.has(has_carveout)) {
    add(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, asked.carveout_percent);
  }
  return cu.cuLaunchKernelEx(&config, function, values, nullptr);
}

// On the driver's thread, which holds the stream until this returns.
void start_and_wait(void* call) { static_cast<backend::HostCall*>(call)->start_and_wait(); }

bool is_legacy(StreamHandle stream) { return stream == nullptr || stream == legacy_stream; }

bool is_captured(ContextHandle context, StreamHandle stream) {
  if (is_legacy(stream)) return false;
  int status = CU_STREAM_CAPTURE_STATUS_NONE;
  // As with a launch, the stream says which context is meant.
  if (stream == per_thread_stream || cu.cuStreamIsCapturing(stream, &status) != 0) {
    const Current current(context);
    check(cu.cuStreamIsCapturing(stream, &status), "look at the stream");
  }
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// The legacy stream is never captured, but any use of it spoils the capture of a blocking stream.
// Needs the context to be current.
bool is_part_of_capture(ContextHandle context, StreamHandle stream) {
  if (!is_legacy(stream)) return is_captured(context, stream);
  int status = CU_STREAM_CAPTURE_STATUS_NONE;
  return cu.cuStreamIsCapturing(stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

[[noreturn]] void refuse_during_capture(const char* action) {
  fail(KERNA_ERROR_STATE,
       "cannot {} while another library is capturing that stream into a graph; do this before or "
       "after the capture.",
       action);
}

// Recorded on a stream that another library is capturing, an event would be part of that graph, and
// say nothing of the work from before. So it is recorded at its first use after the capture.
class Event : public backend::Event {
 public:
  Event(ContextHandle context, StreamHandle stream, bool is_timed)
      : owned_(context), stream_(stream) {
    const Current current(context);
    check(cu.cuEventCreate(owned_.out(), is_timed ? 0 : CU_EVENT_DISABLE_TIMING), "make an event");
    record();
  }

  // Needs the context to be current.
  EventHandle handle() const {
    if (!record()) refuse_during_capture("wait for a stream's work");
    return owned_.get();
  }

  bool has_happened() const override {
    const Current current(owned_.context());
    return record() && is_ready(cu.cuEventQuery(handle()));
  }

  void wait() const override {
    const Current current(owned_.context());
    check(cu.cuEventSynchronize(handle()), "wait for the device");
  }

  bool is_deferred() const override { return !is_recorded_; }

  double seconds_since(const backend::Event& start) const override {
    const Current current(owned_.context());
    float milliseconds = 0;
    check(cu.cuEventElapsedTime(&milliseconds, static_cast<const Event&>(start).handle(), handle()),
          "time two events");
    return milliseconds / 1e3;
  }

 private:
  bool record() const {
    if (is_recorded_) return true;
    const std::lock_guard lock(mutex_);
    if (is_recorded_ || is_part_of_capture(owned_.context(), stream_)) return is_recorded_;
    check(cu.cuEventRecord(owned_.get(), stream_), "record an event");
    return is_recorded_ = true;
  }

  Owned<EventHandle, &Driver::cuEventDestroy> owned_;
  const StreamHandle stream_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_recorded_ = false;
};

class Queue : public backend::Queue {
 public:
  Queue(Gpu& gpu, unsigned flags, int priority) : gpu_(gpu), owned_(gpu.context), flags_(flags) {
    const Current current(gpu.context);
    check(cu.cuStreamCreateWithPriority(owned_.out(), flags, priority), "make a stream");
    stream_ = owned_.get();
  }

  Queue(Gpu& gpu, StreamHandle adopted) : gpu_(gpu), owned_(gpu.context), stream_(adopted) {
    if (is_named_by_number()) return;
    // These questions would spoil a capture. Without the answers, Kerna counts on no order.
    flags_ = CU_STREAM_NON_BLOCKING;
    if (cuda::is_captured(gpu.context, adopted)) return;
    const Current current(gpu.context);
    ContextHandle context = nullptr;
    check(cu.cuStreamGetCtx(adopted, &context), "adopt the stream");
    check(cu.cuStreamGetFlags(adopted, &flags_), "adopt the stream");
    if (context == gpu.context) return;
    fail(KERNA_ERROR_VALUE, "cannot adopt the stream: it is not of cuda:{}'s primary context.",
         gpu.ordinal);
  }

  void* native() const override { return stream_; }

  void launch(const backend::Launch& launch) override {
    std::array<void*, KERNA_MAX_ARGS> values;
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      values[i] = const_cast<void*>(launch.arguments[i].data());
    }
    const auto narrow = [](uint64_t checked) { return static_cast<unsigned>(checked); };
    const auto& [ndim, grid, block, shared_bytes] = launch.geometry;
    const LaunchConfig config{{narrow(grid[0]), narrow(grid[1]), narrow(grid[2])},
                              {narrow(block[0]), narrow(block[1]), narrow(block[2])},
                              narrow(shared_bytes),
                              stream_};
    const FunctionHandle function = static_cast<const Kernel*>(launch.kernel)->handle();
    const auto enqueue = [&] {
      if (!launch.attributes.is_empty()) [[unlikely]]
        return launch_with(launch.attributes, config, function, values.data());
      // The newer call is 30 ns quicker.
      if (cu.cuLaunchKernelEx)
        return cu.cuLaunchKernelEx(&config, function, values.data(), nullptr);
      return cu.cuLaunchKernel(function, config.grid[0], config.grid[1], config.grid[2],
                               config.block[0], config.block[1], config.block[2],
                               config.shared_bytes, stream_, values.data(), nullptr);
    };
    // The kernel and the stream both belong to our context, so a driver can run the launch nowhere
    // else. Today's do so whatever context is current, which saves 100 ns. One that refuses has
    // enqueued nothing, and gets the launch again in the documented way.
    if (!is_named_by_number() && enqueue() == 0) [[likely]]
      return;
    const Current current(gpu_.context);
    check(enqueue(), "launch");
  }

  void copy(backend::Place to, backend::Place from, uint64_t bytes) override {
    const Current current(gpu_.context);
    check(cu.cuMemcpyAsync(address_of(to), address_of(from), bytes, stream_), "copy");
  }

  void write(backend::Place to, const void* from, uint64_t bytes) override {
    copy_with_host(address_of(to), reinterpret_cast<Address>(from), bytes, from);
  }

  void read(void* to, backend::Place from, uint64_t bytes) override {
    copy_with_host(reinterpret_cast<Address>(to), address_of(from), bytes, to);
  }

  void fill(backend::Place to, std::span<const std::byte> pattern, uint64_t bytes) override {
    unsigned value = 0;
    std::memcpy(&value, pattern.data(), pattern.size());
    const Address start = address_of(to);
    const Current current(gpu_.context);
    if (pattern.size() == 1) {
      check(cu.cuMemsetD8Async(start, static_cast<uint8_t>(value), bytes, stream_), "fill");
    } else if (pattern.size() == 2) {
      check(cu.cuMemsetD16Async(start, static_cast<uint16_t>(value), bytes / 2, stream_), "fill");
    } else {
      check(cu.cuMemsetD32Async(start, value, bytes / 4, stream_), "fill");
    }
  }

  void fill_texture(const backend::Texels& to, const backend::Box& box,
                    backend::Place from) override {
    const Current current(gpu_.context);
    static_cast<const Texels&>(to).fill(box, address_of(from), stream_);
  }

  void read_texture(backend::Place to, const backend::Texels& from,
                    const backend::Box& box) override {
    const Current current(gpu_.context);
    static_cast<const Texels&>(from).read(box, address_of(to), stream_);
  }

  void call_host(backend::HostCall& call) override {
    const Current current(gpu_.context);
    check(cu.cuLaunchHostFunc(stream_, start_and_wait, &call), "add the callback");
  }

  void prefetch(backend::Place start, uint64_t bytes, bool to_host) override {
    const Location to = to_host ? Location{CU_MEM_LOCATION_TYPE_HOST, 0}
                                : Location{CU_MEM_LOCATION_TYPE_DEVICE, gpu_.ordinal};
    const Current current(gpu_.context);
    check(cu.cuMemPrefetchAsync(address_of(start), bytes, to, 0, stream_), "prefetch");
  }

  void call_library(const backend::LibraryCall& call) override {
    const Current current(gpu_.context);
    if (const auto* fft = std::get_if<backend::FftCall>(&call)) return run_cufft(stream_, *fft);
    run_cublas(gpu_, stream_, std::get<backend::BlasCall>(call));
  }

  std::unique_ptr<backend::Event> record(bool is_timed) override {
    return std::make_unique<Event>(gpu_.context, stream_, is_timed);
  }

  void wait(const backend::Event& event) override {
    const Current current(gpu_.context);
    spare_captures("order a stream's work");
    check(cu.cuStreamWaitEvent(stream_, static_cast<const Event&>(event).handle(), 0),
          "order two streams");
  }

  void finish() override {
    const Current current(gpu_.context);
    spare_captures("wait for a stream's work");
    check(cu.cuStreamSynchronize(stream_), "wait for the device");
  }

  int32_t priority() const override {
    if (is_captured()) {
      fail(KERNA_ERROR_STATE, "cannot read a stream's priority while it is being captured.");
    }
    const Current current(gpu_.context);
    int priority = 0;
    check(cu.cuStreamGetPriority(stream_, &priority), "read the stream's priority");
    return priority;
  }

  bool can_tell_if_idle() const override { return true; }

  bool is_idle() override {
    const Current current(gpu_.context);
    spare_captures("wait for a stream's work");
    return is_ready(cu.cuStreamQuery(stream_));
  }

  bool has_chains() const override { return cuda::has_chains(); }

  std::unique_ptr<backend::Graph> make_chain(std::span<const backend::Launch> launches,
                                             uint64_t early_starts) override {
    return cuda::make_chain(gpu_, launches, early_starts);
  }

  bool is_captured() const override {
    return cuda::is_captured(gpu_.context, witness_.get() ? witness_.get() : stream_);
  }

  void keep_for_capture(const std::function<void()>& release) override {
    const Current current(gpu_.context);
    cuda::keep_for_capture(stream_, release);
    if (!witness_.get()) add_witness();
  }

  bool keeps_order_with(const backend::Queue& queue) const override {
    const auto& other = static_cast<const Queue&>(queue);
    return stream_ == other.stream_ || (is_legacy(stream_) && other.is_blocking()) ||
           (is_blocking() && is_legacy(other.stream_));
  }

 private:
  bool is_named_by_number() const { return is_legacy(stream_) || stream_ == per_thread_stream; }
  bool is_blocking() const { return (flags_ & CU_STREAM_NON_BLOCKING) == 0; }

  // Core sees to the streams that are captured themselves.
  void spare_captures(const char* action) const {
    if (is_legacy(stream_) && is_part_of_capture(gpu_.context, stream_))
      refuse_during_capture(action);
  }

  // Nothing tells of a capture's end, after which the stream's owner may destroy it. But a stream
  // that has waited for it is in the capture too, until exactly then. That one gets no work.
  void add_witness() {
    constexpr const char* doing = "join another library's graph";
    Owned<EventHandle, &Driver::cuEventDestroy> event(gpu_.context);
    check(cu.cuEventCreate(event.out(), CU_EVENT_DISABLE_TIMING), doing);
    check(cu.cuStreamCreateWithPriority(witness_.out(), CU_STREAM_NON_BLOCKING, 0), doing);
    const auto order = [&](StreamHandle first, StreamHandle second) {
      check(cu.cuEventRecord(event.get(), first), doing);
      check(cu.cuStreamWaitEvent(second, event.get(), 0), doing);
    };
    order(stream_, witness_.get());
    order(witness_.get(), stream_);
  }

  // `host` is one of the two sides.
  void copy_with_host(Address to, Address from, uint64_t bytes, const void* host) {
    const Current current(gpu_.context);
    for (uint64_t at = 0, count = 0; at < bytes; at += count) {
      count = bytes_before_edge(static_cast<const char*>(host) + at, bytes - at);
      const Outcome result = cu.cuMemcpyAsync(to + at, from + at, count, stream_);
      // After a failure, the caller may free what the earlier pieces use.
      if (result != 0 && at != 0) cu.cuStreamSynchronize(stream_);
      check(result, "copy");
    }
  }

  Gpu& gpu_;
  Owned<StreamHandle, &Driver::cuStreamDestroy> owned_;
  Owned<StreamHandle, &Driver::cuStreamDestroy> witness_{gpu_.context};
  StreamHandle stream_ = nullptr;
  unsigned flags_ = 0;
};

}  // namespace

std::unique_ptr<backend::Queue> create_queue(Gpu& gpu, unsigned flags, int priority) {
  return std::make_unique<Queue>(gpu, flags, priority);
}

std::unique_ptr<backend::Queue> wrap_queue(Gpu& gpu, StreamHandle stream) {
  return std::make_unique<Queue>(gpu, stream);
}

}  // namespace kerna::cuda
