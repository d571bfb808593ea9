/**
 * @file device.hpp
 * @brief Devices and their contexts.
 */
#ifndef KERNA_CPP_DEVICE_HPP
#define KERNA_CPP_DEVICE_HPP

#include <kerna/cpp/handle.hpp>
#include <kerna/cpp/types.hpp>
#include <string>
#include <vector>

namespace kerna {

/** Memory that a device sets aside for kernels of PTX or CUDA C. */
enum class Limit : kerna_limit {
  stack = KERNA_LIMIT_STACK,   /**< Each thread's stack, for recursion. */
  printf = KERNA_LIMIT_PRINTF, /**< What `printf` may leave between two waits. */
  heap = KERNA_LIMIT_HEAP      /**< The heap of `malloc`. */
};

/** A GPU or CPU that runs kernels. Devices last as long as the process, and copy freely. */
class Device {
 public:
  /** Wraps a device from the C interface. */
  explicit Device(kerna_device raw) noexcept : raw_(raw) {}

  /** The C handle. */
  kerna_device get() const noexcept { return raw_; }

  /** Its name, memory and limits. */
  kerna_device_info info() const {
    return detail::describe<kerna_device_info>(kerna_device_get_info, raw_);
  }

  /** Whether it loads modules in that format. */
  bool loads(Format format) const { return (info().formats >> static_cast<int>(format) & 1) != 0; }

  /** Whether it has that feature, such as #KERNA_FEATURE_CLUSTERS. */
  bool has(kerna_feature_value feature) const { return (info().features & feature) != 0; }

  /** A numeric attribute, by its `CUdevice_attribute` or `cl_device_info` code. */
  int64_t attribute(int32_t code) const {
    return detail::fetch<int64_t>(kerna_device_get_attribute, raw_, code);
  }

  /** The memory in use and pooled, over all its contexts. */
  kerna_memory_info memory() const {
    return detail::describe<kerna_memory_info>(kerna_device_get_memory, raw_);
  }

  /** Limits the memory that arrays may take. 0 means all that it has. */
  void set_memory_limit(uint64_t bytes) const { check(kerna_device_set_memory_limit(raw_, bytes)); }

  /** Gives pooled memory back to the driver. */
  void trim_memory() const { check(kerna_device_trim_memory(raw_)); }

  /** The bytes that it sets aside for kernels' stacks, `printf` or `malloc`. */
  uint64_t limit(Limit which) const {
    return detail::fetch<uint64_t>(kerna_device_get_limit, raw_, static_cast<kerna_limit>(which));
  }

  /** Asks for that many, and gets the nearest that the device has. */
  void set_limit(Limit which, uint64_t bytes) const {
    check(kerna_device_set_limit(raw_, static_cast<kerna_limit>(which), bytes));
  }

  /** Whether two are the same device. */
  bool operator==(const Device& other) const noexcept { return raw_ == other.raw_; }

  /** Whether two are different devices. */
  bool operator!=(const Device& other) const noexcept { return raw_ != other.raw_; }

 private:
  kerna_device raw_;
};

/** The default device: the one that `KERNA_DEVICE` names, or else the best. */
inline Device device() { return Device(detail::fetch<kerna_device>(kerna_device_find, nullptr)); }

/** A device by its place in devices(). */
inline Device device(uint32_t index) {
  return Device(detail::fetch<kerna_device>(kerna_device_get, index));
}

/** A device by name: "cuda:0", "opencl:1", "cuda", "opencl" or "cpu". */
inline Device device(const std::string& name) {
  return Device(detail::fetch<kerna_device>(kerna_device_find, name.c_str()));
}

/** Every device: CUDA GPUs, OpenCL GPUs, CPUs, then accelerators. */
inline std::vector<Device> devices() {
  const auto count = detail::fetch<uint32_t>(kerna_device_count);
  std::vector<Device> all;
  all.reserve(count);
  for (uint32_t index = 0; index < count; ++index) all.push_back(device(index));
  return all;
}

/** Streams and modules on one device. A device's contexts share its memory. */
class Context : public Handle<kerna_context, kerna_context_release> {
 public:
  using Handle::Handle;

  /** Makes a context, with a default stream of its own. */
  explicit Context(Device device)
      : Handle(detail::fetch<kerna_context>(kerna_context_create, device.get())) {}

  /** Its device. */
  Device device() const {
    return Device(detail::fetch<kerna_device>(kerna_context_get_device, get()));
  }

  /** The `CUcontext` or `cl_context`. */
  void* native() const { return detail::fetch<void*>(kerna_context_get_native, get()); }

  /** Waits for the work of all its streams. */
  void synchronize() const { check(kerna_context_synchronize(get())); }

  /** Waits likewise, but returns false if the timeout comes first. */
  [[nodiscard]] bool synchronize_for(std::chrono::nanoseconds timeout) const {
    return detail::in_time(kerna_context_synchronize_for(get(), detail::timeout_ns(timeout)));
  }
};

/** The context that a device always has. */
inline Context default_context(Device device) {
  return Context(detail::fetch<kerna_context>(kerna_device_get_context, device.get()));
}

}  // namespace kerna

#endif
