#include "events.hpp"

#include "capture.hpp"
#include "handles.hpp"

namespace kerna::cudart {
namespace {

auto& events = Handles<cudaEvent_t, CudaEvent>::make("event", cudaErrorInvalidResourceHandle);

// Null if it has never been recorded.
std::shared_ptr<Event> event_to_wait_for(cudaEvent_t handle) {
  const auto event = events[handle];
  if (const auto capture = event->capture.lock()) {
    spoil(*capture, cudaErrorCapturedEvent, "the event is part of a capture, so it never happens.");
  }
  return event->recorded;
}

void require_ready(const std::shared_ptr<Event>& event) {
  if (event && !event->synchronize_for({})) fail(cudaErrorNotReady);
}

void record(cudaEvent_t handle, cudaStream_t stream_handle, unsigned flags) {
  require_flags(flags, cudaEventRecordExternal);
  const auto stream = find_stream(stream_handle);
  if (!stream->capture || flags) return submit(stream_handle, record_work(handle));
  require_intact(*stream->capture);
  *events[handle] = {events[handle]->flags, nullptr, stream->capture, stream->frontier};
}

}  // namespace

cudaEvent_t create_event(unsigned flags) {
  context();
  require_flags(flags, cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess);
  if ((flags & cudaEventInterprocess) && !(flags & cudaEventDisableTiming)) {
    fail(cudaErrorInvalidValue, "cudaEventInterprocess needs cudaEventDisableTiming.");
  }
  return events.add(std::make_shared<CudaEvent>(CudaEvent{flags}));
}

std::shared_ptr<CudaEvent> find_event(cudaEvent_t handle) { return events[handle]; }

Work record_work(cudaEvent_t handle) {
  Work work(cudaGraphNodeTypeEventRecord, [event = events[handle]](const Stream& queue) {
    const auto recorded = std::make_shared<Event>(queue.record_event());
    *event = {event->flags, recorded};
    // So whenever another process can know of the record, it has nothing to wait for.
    if (event->flags & cudaEventInterprocess) unlocked([&] { recorded->synchronize(); });
  });
  work.params.eventRecord = {handle};
  return work;
}

Work wait_work(cudaEvent_t handle) {
  Work work(cudaGraphNodeTypeWaitEvent, [event = events[handle]](const Stream& queue) {
    if (event->recorded) queue.wait(*event->recorded);
  });
  work.params.eventWait = {handle};
  return work;
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return call([&] { at(event) = create_event(cudaEventDefault); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call([&] { at(event) = create_event(flags); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&] { events.take(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call([&] { record(event, stream, 0); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return call([&] { record(event, stream, flags); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return call([&] {
    require_flags(flags, cudaEventWaitExternal);
    const auto waiter = find_stream(stream);
    const auto awaited = events[event];
    if (const auto capture = awaited->capture.lock(); capture && !flags) {
      return join_capture(*waiter, capture, awaited->frontier);
    }
    if (!waiter->capture || flags) return submit(stream, wait_work(event));
    if (awaited->recorded) {
      spoil(*waiter->capture, cudaErrorStreamCaptureIsolation,
            "a capture cannot wait for an event that was recorded outside it.");
    }
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call([&] { require_ready(event_to_wait_for(event)); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&] {
    if (const auto recorded = event_to_wait_for(event)) unlocked([&] { recorded->synchronize(); });
  });
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return call([&] {
    const auto first = event_to_wait_for(start), last = event_to_wait_for(end);
    if ((events[start]->flags | events[end]->flags) & cudaEventDisableTiming) {
      fail(cudaErrorInvalidResourceHandle, "an event was created with cudaEventDisableTiming.");
    }
    if (!first || !last) fail(cudaErrorInvalidResourceHandle, "an event was never recorded.");
    require_ready(first);
    require_ready(last);
    at(ms) = static_cast<float>(1e3 * kerna::elapsed(*first, *last).count());
  });
}
