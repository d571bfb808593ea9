#include "api/handles.hpp"

#include "core/device_list.hpp"

namespace kerna::api {
namespace {

constexpr int backend_shift = 32;

const char* name_of(Kind kind) {
  constexpr std::array names{"device",   "context", "stream",    "event",   "graph", "module",
                             "function", "array",   "operation", "texture", "code",  "tensor map"};
  const size_t index = static_cast<size_t>(kind) - 1;
  return index < names.size() ? names[index] : nullptr;
}

// What callbacks have released. Its last pin destroys an object, which may call a driver.
struct HeldBack {
  std::mutex mutex;
  std::vector<Pin> pins;
};
std::atomic<bool> has_held_back = false;

HeldBack& held_back() {
  static auto& held = *new HeldBack;
  return held;
}

}  // namespace

void fail_handle(Kind kind, const void* handle) {
  const char* wanted = name_of(kind);
  if (!handle) fail(KERNA_ERROR_HANDLE, "the {} handle is null.", wanted);
  const auto actual = static_cast<Kind>(reinterpret_cast<uintptr_t>(handle) >> kind_shift);
  if (actual == kind && kind != Kind::device) {
    fail(KERNA_ERROR_HANDLE, "the {} was released (freed), or its handle is not Kerna's.", wanted);
  }
  if (actual != kind && name_of(actual)) {
    fail(KERNA_ERROR_HANDLE, "the {} handle is of another kind: {}.", wanted, name_of(actual));
  }
  fail(KERNA_ERROR_HANDLE, "the {} handle is not one that Kerna gave out.", wanted);
}

kerna_status release(Kind kind, const void* handle) {
  if (is_forked_child) return KERNA_OK;
  return guarded<InCallback::allowed>([&] {
    if (Pin pin(kind, handle); !pin.slot() || !pin.slot()->end()) {
      fail_handle(kind, handle);
    } else if (is_in_callback()) {
      const std::lock_guard lock(held_back().mutex);
      held_back().pins.push_back(std::move(pin));
      has_held_back = true;
      return;
    }
    destroy_released(Sweep::oldest);
  });
}

void destroy_released(Sweep sweep) {
  if (has_held_back.load(std::memory_order_relaxed)) [[unlikely]] {
    std::vector<Pin> pins;  // Declared first, so destroyed after the lock is released.
    const std::lock_guard lock(held_back().mutex);
    pins.swap(held_back().pins);
    has_held_back = false;
  }
  Slot::recycle_postponed();
  destroy_retired(sweep);
}

kerna_device handle_of(const Device& device) {
  return reinterpret_cast<kerna_device>(
      uint64_t{static_cast<uint8_t>(Kind::device)} << kind_shift |
      static_cast<uint64_t>(device.info().backend) << backend_shift | device.info().ordinal);
}

Device& resolve(kerna_device handle) {
  const auto bits = reinterpret_cast<uintptr_t>(handle);
  const auto backend = static_cast<kerna_backend>(bits >> backend_shift & 0xff);
  const auto ordinal = static_cast<uint32_t>(bits);
  if (static_cast<Kind>(bits >> kind_shift) == Kind::device &&
      (backend == KERNA_BACKEND_CUDA || backend == KERNA_BACKEND_OPENCL)) {
    const std::vector<Device*>& devices = devices_of(backend);
    if (ordinal < devices.size() && handle_of(*devices[ordinal]) == handle)
      return *devices[ordinal];
  }
  fail_handle(Kind::device, handle);
}

}  // namespace kerna::api
