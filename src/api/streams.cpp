// Entry points for contexts, streams, events and graphs.
#include "api/handles.hpp"
#include "core/memory/array.hpp"
#include "core/order/graph.hpp"

using namespace kerna;
using namespace kerna::api;

namespace {

template <class Make>
kerna_status publish_stream(kerna_context context, kerna_stream* out, const Make& make) {
  return publish(out, [&] {
    const auto owner = resolve(context);
    return std::make_shared<StreamEntry>(StreamEntry{make(*owner), owner.share()});
  });
}

}  // namespace

kerna_status kerna_context_create(kerna_device device, kerna_context* out) {
  return publish(out, [&] { return std::make_shared<Context>(resolve(device)); });
}

kerna_status kerna_context_release(kerna_context context) { return release(context); }

kerna_status kerna_context_get_device(kerna_context context, kerna_device* out) {
  return give(out, [&] { return handle_of(resolve(context)->device()); });
}

kerna_status kerna_context_get_stream(kerna_context context, kerna_stream* out) {
  return publish_stream(context, out, [](Context& owner) { return owner.default_stream(); });
}

kerna_status kerna_context_get_native(kerna_context context, void** out) {
  return give(out, [&] {
    send_held_launches();
    return resolve(context)->device().native().native();
  });
}

kerna_status kerna_context_synchronize(kerna_context context) {
  return kerna_context_synchronize_for(context, KERNA_FOREVER);
}

kerna_status kerna_context_synchronize_for(kerna_context context, int64_t timeout_ns) {
  return wait_for(timeout_ns, [&](const Deadline& end) { resolve(context)->synchronize(end); });
}

kerna_status kerna_stream_create(kerna_context context, kerna_stream* out) {
  return publish_stream(context, out, [](Context& owner) { return owner.create_stream(); });
}

kerna_status kerna_stream_create_with_priority(kerna_context context, int32_t priority,
                                               kerna_stream* out) {
  return publish_stream(context, out,
                        [&](Context& owner) { return owner.create_stream(priority); });
}

kerna_status kerna_stream_get_priority(kerna_stream stream, int32_t* out) {
  return give(out, [&] { return resolve(stream)->stream->timeline()->queue().priority(); });
}

kerna_status kerna_stream_wrap(kerna_context context, void* native, kerna_stream* out) {
  return publish_stream(context, out, [&](Context& owner) { return owner.adopt_stream(native); });
}

kerna_status kerna_stream_release(kerna_stream stream) { return release(stream); }

kerna_status kerna_stream_get_native(kerna_stream stream, void** out) {
  return give(out, [&] { return resolve(stream)->stream->native(); });
}

kerna_status kerna_stream_synchronize(kerna_stream stream) {
  return kerna_stream_synchronize_for(stream, KERNA_FOREVER);
}

kerna_status kerna_stream_synchronize_for(kerna_stream stream, int64_t timeout_ns) {
  return wait_for(timeout_ns,
                  [&](const Deadline& end) { resolve(stream)->stream->synchronize(end); });
}

kerna_status kerna_stream_wait_stream(kerna_stream stream, kerna_stream other) {
  return guarded([&] { resolve(stream)->stream->wait_for(*resolve(other)->stream); });
}

kerna_status kerna_stream_wait_event(kerna_stream stream, kerna_event event) {
  return guarded([&] { resolve(stream)->stream->wait_for(*resolve(event)); });
}

kerna_status kerna_stream_use_array(kerna_stream stream, kerna_array array) {
  return guarded([&] { resolve(array)->lend(*resolve(stream)->stream); });
}

kerna_status kerna_event_record(kerna_stream stream, kerna_event* out) {
  return publish(out,
                 [&] { return std::make_shared<Event>(resolve(stream)->stream->record_event()); });
}

kerna_status kerna_event_release(kerna_event event) { return release(event); }

kerna_status kerna_event_synchronize(kerna_event event) {
  return kerna_event_synchronize_for(event, KERNA_FOREVER);
}

kerna_status kerna_event_synchronize_for(kerna_event event, int64_t timeout_ns) {
  return wait_for(timeout_ns, [&](const Deadline& end) { resolve(event)->wait(end); });
}

kerna_status kerna_event_elapsed(kerna_event start, kerna_event end, double* out) {
  return give(out, [&] { return seconds_between(*resolve(start), *resolve(end)); });
}

kerna_status kerna_graph_begin(kerna_stream stream) {
  return guarded([&] { resolve(stream)->stream->begin_recording(); });
}

kerna_status kerna_graph_end(kerna_stream stream, kerna_graph* out) {
  std::shared_ptr<Graph> graph;
  const kerna_status status = guarded([&] {
    const auto entry = resolve(stream);
    graph = std::make_shared<Graph>(entry->context, *entry->stream);
  });
  return status != KERNA_OK ? status : publish(out, [&] { return graph; });
}

kerna_status kerna_graph_launch(kerna_graph graph, kerna_stream stream) {
  return guarded([&] { resolve(graph)->launch(OptionalStream(stream).get()); });
}

kerna_status kerna_graph_update(kerna_graph graph, uint32_t index, kerna_stream stream) {
  return guarded([&] {
    const auto entry = resolve(stream);
    const std::unique_ptr<Recording> recording = entry->stream->end_recording();
    resolve(graph)->update(index, *recording, entry->stream->device());
  });
}

kerna_status kerna_graph_release(kerna_graph graph) { return release(graph); }
