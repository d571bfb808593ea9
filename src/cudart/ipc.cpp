// Memory and events that processes share.
#include <cstring>

#include "events.hpp"
#include "memory.hpp"

namespace kerna::cudart {
namespace {

// Kerna's handle is too long for CUDA's, which therefore says where to read it.
struct MemoryHandle {
  uint32_t version = 1;
  SharedBytes::Name name;
  size_t digest;  // of Kerna's handle, since the name is used again once the memory is freed
};

constexpr std::string_view event_handle = "Kerna's event, version 1";

size_t digest_of(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

MemoryHandle export_memory(const void* address) {
  const auto allocation = find_allocation(address);
  if (!allocation || allocation->kind != Allocation::Kind::device || allocation->is_variable) {
    fail(cudaErrorInvalidValue, "it takes memory from cudaMalloc.");
  }
  if (!allocation->exported) {
    synchronize_device();  // A CPU moves the memory, under kernels that hold only its address.
    const kerna_ipc_handle handle = allocation->bytes.ipc_handle();
    allocation->exported = std::make_unique<SharedBytes>(
        std::string_view(reinterpret_cast<const char*>(&handle), sizeof handle));
  }
  const SharedBytes::Name name = allocation->exported->name();
  return {.name = name,
          .digest = digest_of(SharedBytes::read(name, sizeof(kerna_ipc_handle)).value())};
}

void* import_memory(const MemoryHandle& handle) {
  const auto bytes =
      handle.version == 1 ? SharedBytes::read(handle.name, sizeof(kerna_ipc_handle)) : std::nullopt;
  if (!bytes || digest_of(*bytes) != handle.digest) {
    fail(cudaErrorInvalidResourceHandle, "the handle is not Kerna's, or its memory is gone.");
  }
  kerna_ipc_handle exported;
  std::memcpy(&exported, bytes->data(), sizeof exported);
  const std::shared_ptr<Allocation> allocation(
      new Allocation{Allocation::Kind::imported, "cudaIpcOpenMemHandle",
                     from_ipc_handle<uint8_t>(context(), exported)});
  add_findable(allocation);
  return make_live(allocation);
}

}  // namespace
}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* devPtr) {
  return call([&] {
    const MemoryHandle made = export_memory(devPtr);
    at(handle) = {};
    std::memcpy(handle, &made, sizeof made);
  });
}

cudaError_t cudaIpcOpenMemHandle(void** devPtr, cudaIpcMemHandle_t handle, unsigned flags) {
  return call([&] {
    require_flags(flags, cudaIpcMemLazyEnablePeerAccess);
    MemoryHandle given{};
    std::memcpy(static_cast<void*>(&given), &handle, sizeof given);
    at(devPtr) = import_memory(given);
  });
}

cudaError_t cudaIpcCloseMemHandle(void* devPtr) {
  return call([&] { free_now(devPtr, {Allocation::Kind::imported}); });
}

// To record such an event waits for it, so the processes have nothing more to share.

cudaError_t cudaIpcGetEventHandle(cudaIpcEventHandle_t* handle, cudaEvent_t event) {
  return call([&] {
    if (!(find_event(event)->flags & cudaEventInterprocess)) {
      fail(cudaErrorInvalidResourceHandle, "the event was not created with cudaEventInterprocess.");
    }
    at(handle) = {};
    event_handle.copy(handle->reserved, event_handle.size());
  });
}

cudaError_t cudaIpcOpenEventHandle(cudaEvent_t* event, cudaIpcEventHandle_t handle) {
  return call([&] {
    if (std::string_view(handle.reserved, event_handle.size()) != event_handle) {
      fail(cudaErrorInvalidResourceHandle, "the handle is not Kerna's.");
    }
    at(event) = create_event(cudaEventInterprocess | cudaEventDisableTiming);
  });
}
