// What a stream takes, and what a node of a graph holds.
#pragma once

#include <functional>
#include <memory>

#include "device.hpp"

namespace kerna::cudart {

struct Allocation;

// It was checked when it was made, and may be given to any stream, any number of times.
struct Work {
  using Enqueue = std::function<void(const Stream&)>;

  Work(cudaGraphNodeType type, Enqueue body) : params{type}, enqueue(std::move(body)) {}

  cudaGraphNodeParams params;  // as the program may read them back
  Enqueue enqueue;
  std::shared_ptr<Allocation> allocation;  // that it makes or frees
};

// launch.cpp
Work kernel_work(const cudaKernelNodeParamsV2& kernel);

// copies.cpp
Work copy_work(const cudaMemcpy3DParms& copy);
Work fill_work(const cudaMemsetParamsV2& fill);
cudaMemcpy3DParms linear_copy(void* to, const void* from, size_t count, cudaMemcpyKind kind);
cudaMemcpy3DParms copy_to_symbol(const void* symbol, const void* from, size_t count, size_t offset,
                                 cudaMemcpyKind kind);
cudaMemcpy3DParms copy_from_symbol(void* to, const void* symbol, size_t count, size_t offset,
                                   cudaMemcpyKind kind);

// array_copies.cpp
Work::Enqueue array_copy(cudaMemcpy3DParms copy);

// streams.cpp
Work host_work(cudaHostFn_t function, void* data);

// events.cpp
Work record_work(cudaEvent_t event);
Work wait_work(cudaEvent_t event);

// pools.cpp. A graph's memory keeps its address, for as long as a graph or the program has it.
Work allocation_work(size_t size);
Work free_work(void* start);

}  // namespace kerna::cudart
