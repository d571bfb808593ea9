// Memory that is allocated and freed in a stream's order, or by a graph. It all comes from Kerna's
// one pool, so a cudaMemPool_t only keeps count.
#include "handles.hpp"
#include "memory.hpp"
#include "streams.hpp"

namespace kerna::cudart {
namespace {

struct Pool {
  uint64_t release_threshold = 0;
  uint64_t used_bytes = 0, most_used_bytes = 0;
  std::array<int, 3> reuse_policies{1, 1, 1};
};

auto& pools = Handles<cudaMemPool_t, Pool>::make("pool", cudaErrorInvalidValue);
cudaMemPool_t default_pool_handle = nullptr, chosen_pool_handle = nullptr;
uint64_t most_graph_bytes = 0;

cudaMemPool_t default_pool() {
  if (!pools.contains(default_pool_handle))
    default_pool_handle = pools.add(std::make_shared<Pool>());
  return default_pool_handle;
}

cudaMemPool_t chosen_pool() {
  return pools.contains(chosen_pool_handle) ? chosen_pool_handle : default_pool();
}

uint64_t graph_bytes() {
  uint64_t bytes = 0;
  for (const auto& allocation : all_allocations())
    bytes += allocation->is_graphs ? allocation->size : 0;
  return bytes;
}

void* allocate_in_order(size_t size, cudaMemPool_t handle, cudaStream_t stream) {
  const auto pool = pools[handle];
  const bool is_captured = find_stream(stream)->capture != nullptr;
  if (size == 0) return nullptr;
  if (is_captured) {
    const Work work = allocation_work(size);
    submit(stream, work);
    return work.allocation->start;
  }
  auto allocation = allocate(Allocation::Kind::device, size, "cudaMallocAsync");
  pool->most_used_bytes = std::max(pool->most_used_bytes, pool->used_bytes += size);
  // Whichever call frees it, the count goes down.
  allocation->keepsake = {nullptr, [=](void*) { pool->used_bytes -= size; }};
  return make_live(allocation);
}

template <class Visit>
void visit_attribute(Pool& pool, cudaMemPoolAttr name, Visit visit) {
  switch (name) {
    case cudaMemPoolReuseFollowEventDependencies:
    case cudaMemPoolReuseAllowOpportunistic:
    case cudaMemPoolReuseAllowInternalDependencies: return visit(pool.reuse_policies[name - 1]);
    case cudaMemPoolAttrReleaseThreshold: return visit(pool.release_threshold);
    case cudaMemPoolAttrReservedMemCurrent:
    case cudaMemPoolAttrUsedMemCurrent: return visit(pool.used_bytes);
    case cudaMemPoolAttrReservedMemHigh:
    case cudaMemPoolAttrUsedMemHigh: return visit(pool.most_used_bytes);
  }
  fail(cudaErrorInvalidValue, "there is no attribute ", name, ".");
}

void trim() {
  unlocked([device = context().device()] { device.trim_memory(); });
}

}  // namespace

Work allocation_work(size_t size) {
  if (size == 0) fail(cudaErrorInvalidValue, "a graph cannot allocate 0 bytes.");
  const auto allocation = allocate(Allocation::Kind::device, size, "a graph");
  allocation->is_graphs = true;
  most_graph_bytes = std::max(most_graph_bytes, graph_bytes());
  Work work(cudaGraphNodeTypeMemAlloc, [=](const Stream&) { make_live(allocation); });
  work.params.alloc = {.bytesize = size, .dptr = allocation->start};
  work.allocation = allocation;
  return work;
}

Work free_work(void* start) {
  const auto allocation = allocation_to_free(start, {Allocation::Kind::device});
  Work work(cudaGraphNodeTypeMemFree, [=](const Stream& queue) {
    if (!is_live(*allocation)) fail(cudaErrorInvalidValue, allocation->describe(), " are free.");
    allocation->bytes.use_on(queue);  // So the pool's next array follows the work so far.
    end_life(*allocation);
  });
  work.params.free = {start};
  work.allocation = allocation;
  return work;
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaMallocAsync(void** devPtr, size_t size, cudaStream_t hStream) {
  return call([&] {
    at(devPtr) = nullptr;
    *devPtr = allocate_in_order(size, chosen_pool(), hStream);
  });
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream) {
  return call([&] {
    at(ptr) = nullptr;
    *ptr = allocate_in_order(size, memPool, stream);
  });
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  return call([&] {
    if (devPtr) submit(hStream, free_work(devPtr));
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* memPool, int device) {
  return call([&] {
    require_device(device);
    at(memPool) = default_pool();
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* memPool, int device) {
  return call([&] {
    require_device(device);
    at(memPool) = chosen_pool();
  });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool) {
  return call([&] {
    require_device(device);
    pools[memPool];
    chosen_pool_handle = memPool;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* poolProps) {
  return call([&] {
    if (at(poolProps).location.type != cudaMemLocationTypeDevice ||
        poolProps->allocType != cudaMemAllocationTypePinned || poolProps->maxSize != 0 ||
        poolProps->handleTypes != cudaMemHandleTypeNone) {
      fail(cudaErrorNotSupported, "a pool holds device memory, has no limit, and is not exported.");
    }
    require_device(poolProps->location.id);
    at(memPool) = pools.add(std::make_shared<Pool>());
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
  return call([&] {
    if (memPool == default_pool()) fail(cudaErrorInvalidValue, "the default pool stays.");
    pools.take(memPool);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t) {
  return call([&] {
    pools[memPool];
    trim();
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void* value) {
  return call([&] {
    visit_attribute(*pools[memPool], attr,
                    [&]<class T>(T& held) { at(static_cast<T*>(value)) = held; });
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void* value) {
  return call([&] {
    if (attr == cudaMemPoolAttrReservedMemCurrent || attr == cudaMemPoolAttrUsedMemCurrent) {
      fail(cudaErrorInvalidValue, "that attribute cannot be set.");
    }
    visit_attribute(*pools[memPool], attr,
                    [&]<class T>(T& held) { held = at(static_cast<T*>(value)); });
  });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attr,
                                           void* value) {
  return call([&] {
    require_device(device);
    const bool is_high =
        attr == cudaGraphMemAttrUsedMemHigh || attr == cudaGraphMemAttrReservedMemHigh;
    at(static_cast<uint64_t*>(value)) = is_high ? most_graph_bytes : graph_bytes();
  });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return call([&] {
    require_device(device);
    trim();
  });
}
