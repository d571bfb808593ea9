#include "streams.hpp"

#include "capture.hpp"
#include "handles.hpp"

namespace kerna::cudart {
namespace {

auto& streams = Handles<cudaStream_t, CudaStream>::make("stream", cudaErrorInvalidResourceHandle);
cudaStream_t legacy_handle = nullptr;
uint64_t legacy_work = 0;
uint64_t last_stream_id = 0;

cudaStream_t create_stream(unsigned flags, int priority) {
  require_flags(flags, cudaStreamNonBlocking);
  return streams.add(std::make_shared<CudaStream>(
      CudaStream{Stream(context(), priority), flags, ++last_stream_id}));
}

// It is made at its first use, and again after a reset.
std::shared_ptr<CudaStream> implicit_stream(cudaStream_t& handle) {
  if (!streams.contains(handle)) handle = create_stream(cudaStreamDefault, 0);
  return streams[handle];
}

void join_legacy(CudaStream& stream) {
  if (std::exchange(stream.is_ahead, false))
    implicit_stream(legacy_handle)->queue.wait(stream.queue);
}

void destroy_stream(cudaStream_t handle) { join_legacy(*streams.take(handle)); }

struct OwnStream {
  ~OwnStream() {
    query([&] {
      if (streams.contains(handle)) destroy_stream(handle);
    });
  }

  cudaStream_t handle = nullptr;
};

// The legacy stream's work follows that of every blocking stream.
void follow_blocking_streams() {
  for (const auto& [handle, stream] : streams) {
    if (stream->capture && stream->is_blocking()) {
      spoil(*stream->capture, cudaErrorStreamCaptureImplicit,
            "the default stream would have to wait for a stream that is being captured.");
    }
    join_legacy(*stream);
  }
}

// And a blocking stream's work follows the legacy stream's.
void keep_order(CudaStream& stream) {
  if (is_legacy(stream)) {
    follow_blocking_streams();
    ++legacy_work;
  } else if (stream.is_blocking()) {
    if (std::exchange(stream.legacy_work_seen, legacy_work) != legacy_work) {
      stream.queue.wait(implicit_stream(legacy_handle)->queue);
    }
    stream.is_ahead = true;
  }
}

// Marks work again once it has been given, since a copy may let other threads' calls in meanwhile.
void note_work(CudaStream& stream) {
  is_legacy(stream) ? void(++legacy_work) : void(stream.is_ahead = stream.is_blocking());
}

std::shared_ptr<CudaStream> stream_to_wait_for(cudaStream_t handle) {
  auto stream = find_stream(handle);
  if (stream->capture) {
    spoil(*stream->capture, cudaErrorStreamCaptureUnsupported,
          "the stream is being captured, so its work does not run.");
  }
  if (is_legacy(*stream)) follow_blocking_streams();
  return stream;
}

void synchronize_stream(cudaStream_t handle) {
  const auto stream = stream_to_wait_for(handle);
  unlocked([&] { stream->queue.synchronize(); });
}

}  // namespace

std::shared_ptr<CudaStream> find_stream(cudaStream_t handle) {
  if (!handle) handle = is_default_per_thread ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return implicit_stream(legacy_handle);
  if (handle != cudaStreamPerThread) return streams[handle];
  thread_local OwnStream own;
  return implicit_stream(own.handle);
}

std::vector<std::shared_ptr<CudaStream>> all_streams() {
  std::vector<std::shared_ptr<CudaStream>> all;
  for (const auto& [handle, stream] : streams) all.push_back(stream);
  return all;
}

bool is_legacy(const CudaStream& stream) {
  return streams.contains(legacy_handle) && streams[legacy_handle].get() == &stream;
}

void submit(cudaStream_t handle, const Work& work) {
  const auto stream = find_stream(handle);
  if (stream->capture) return capture_work(*stream, work);
  keep_order(*stream);
  work.enqueue(stream->queue);
  note_work(*stream);
}

void submit_and_wait(cudaStream_t stream, const Work& work) {
  submit(stream, work);
  synchronize_stream(stream);
}

Work host_work(cudaHostFn_t function, void* data) {
  if (!function) fail(cudaErrorInvalidValue, "the function is null.");
  Work work(cudaGraphNodeTypeHost,
            [=](const Stream& queue) { queue.call([=] { function(data); }); });
  work.params.host = {function, data};
  return work;
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaStreamCreate(cudaStream_t* pStream) {
  return call([&] { at(pStream) = create_stream(cudaStreamDefault, 0); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  return call([&] { at(pStream) = create_stream(flags, 0); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream, unsigned flags, int priority) {
  return call([&] { at(pStream) = create_stream(flags, priority); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call([&] { destroy_stream(stream); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority, int* greatestPriority) {
  return call([&] {
    if (leastPriority) *leastPriority = 0;
    if (greatestPriority) *greatestPriority = kerna::Stream(context(), INT32_MIN).priority();
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int* priority) {
  return call([&] { at(priority) = find_stream(hStream)->queue.priority(); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned* flags) {
  return call([&] { at(flags) = find_stream(hStream)->flags; });
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long* streamId) {
  return call([&] { at(streamId) = find_stream(hStream)->id; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int* device) {
  return call([&] {
    find_stream(hStream);
    at(device) = 0;
  });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaStreamAttrID attr,
                                   const cudaStreamAttrValue* value) {
  return call([&] { find_stream(hStream)->hints[attr] = at(value); });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t hStream, cudaStreamAttrID attr,
                                   cudaStreamAttrValue* value_out) {
  return call([&] { at(value_out) = find_stream(hStream)->hints[attr]; });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&] { synchronize_stream(stream); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return call([&] {
    if (!stream_to_wait_for(stream)->queue.synchronize_for({})) fail(cudaErrorNotReady);
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void* userData) {
  return call([&] { submit(stream, host_work(fn, userData)); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void* userData, unsigned flags) {
  return call([&] {
    require_flags(flags, 0);
    if (!callback) fail(cudaErrorInvalidValue, "the function is null.");
    if (const auto capture = find_stream(stream)->capture) {
      spoil(*capture, cudaErrorStreamCaptureUnsupported, "a capture takes cudaLaunchHostFunc.");
    }
    submit(stream, {cudaGraphNodeTypeHost, [=](const kerna::Stream& queue) {
                      queue.call([=] { callback(stream, cudaSuccess, userData); });
                    }});
  });
}
