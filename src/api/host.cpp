// Entry points for callbacks, prefetching and other processes.
#include "api/handles.hpp"
#include "core/host/ipc.hpp"

using namespace kerna;
using namespace kerna::api;

kerna_status kerna_array_prefetch(kerna_array array, kerna_device to, kerna_stream stream) {
  return guarded([&] {
    with_stream(array, stream, [&](const Array& moved, Stream& chosen) {
      if (to) require_device(resolve(to), moved.device(), "the destination");
      moved.prefetch(to == nullptr, chosen);
    });
  });
}

kerna_status kerna_array_export(kerna_array array, kerna_ipc_handle* out) {
  return give(out, [&] { return export_array(*resolve(array)); });
}

kerna_status kerna_array_import(kerna_context context, const kerna_ipc_handle* handle,
                                kerna_array* out) {
  return publish(out, [&] {
    return std::make_shared<Array>(
        import_array(resolve(context).share(), required(handle, "handle")));
  });
}

kerna_status kerna_stream_call(kerna_stream stream, kerna_callback callback, void* data,
                               kerna_deleter deleter, const kerna_array* arrays,
                               uint32_t array_count) {
  return guarded([&] {
    if (!callback) fail(KERNA_ERROR_VALUE, "the argument \"callback\" is null.");
    if (array_count > KERNA_MAX_ARGS) {
      fail(KERNA_ERROR_VALUE, "a callback may name {} arrays, not {}.", KERNA_MAX_ARGS,
           array_count);
    }
    std::vector<Pinned<Array>> pins;
    std::vector<const Array*> used(array_count);
    for (uint32_t index = 0; index < array_count; ++index) {
      used[index] = pins.emplace_back(resolve((&required(arrays, "arrays"))[index])).get();
    }
    call_on_stream(*resolve(stream)->stream, {callback, data, deleter}, used);
  });
}

kerna_status kerna_stop_callbacks() {
  if (is_forked_child) return KERNA_OK;  // It has no thread to run them.
  return guarded<InCallback::allowed>(stop_callbacks);
}
