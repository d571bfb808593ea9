/**
 * @file array.hpp
 * @brief Typed arrays in a device's memory.
 */
#ifndef KERNA_CPP_ARRAY_HPP
#define KERNA_CPP_ARRAY_HPP

#include <iterator>
#include <kerna/cpp/record.hpp>
#include <kerna/cpp/stream.hpp>
#include <memory>
#include <optional>

namespace kerna {

/** How a new array is laid out and where it lives. An Order or a Memory alone converts to this. */
struct ArrayOptions {
  Order order;   /**< The order of its elements. */
  Memory memory; /**< Where it lives. */

  /** Row-major device memory, unless told otherwise. */
  ArrayOptions(Order in_order = Order::row_major, Memory in_memory = Memory::device) noexcept
      : order(in_order), memory(in_memory) {}

  /** Row-major memory of that kind. */
  ArrayOptions(Memory in_memory) noexcept : ArrayOptions(Order::row_major, in_memory) {}
};

/// @cond
namespace detail {

template <class Range>
using element_of =
    std::remove_cv_t<std::remove_pointer_t<decltype(std::data(std::declval<Range&>()))>>;

inline void require_one_for_each_axis(const char* what, size_t given, uint32_t ndim) {
  if (given == ndim) return;
  throw Error(KERNA_ERROR_VALUE, "the array has " + std::to_string(ndim) + " dimensions, but " +
                                     std::to_string(given) + " " + what + " were given.");
}

}  // namespace detail
/// @endcond

/**
 * A strided view of memory that holds elements of type `T`: numbers, or structs as records.
 *
 * empty(), zeros(), to_device() and wrap() make arrays. Views share their array's memory and keep
 * it alive. As with a pointer, a `const Array` can still change its elements.
 */
template <class T>
class Array : public Handle<kerna_array, kerna_array_release> {
 public:
  using value_type = T; /**< The type of the elements. */

  /** Owns nothing. */
  Array() noexcept = default;

  Array(Array&&) noexcept = default; /**< Takes over the other's handle. */

  /**
   * Likewise, so it changes no element: copy_from() and assign() do that. A temporary is refused,
   * since `a.select(0, 1) = x` would do nothing.
   */
  Array& operator=(Array&&) & noexcept = default;

  /** Takes over a handle from the C interface. If its elements are not `T`, ends it and throws. */
  explicit Array(kerna_array raw) : Handle(raw) {
    const kerna_array_info actual = info();
    if (actual.dtype == dtype_of<T> && actual.item_bytes == sizeof(T)) return;
    throw Error(KERNA_ERROR_TYPE, std::string("the array holds ") + kerna_dtype_name(actual.dtype) +
                                      " elements of " + std::to_string(actual.item_bytes) +
                                      " bytes, but this Array takes " + dtype_name<T>() +
                                      " elements of " + std::to_string(sizeof(T)) + ".");
  }

  /** Its device, shape, strides and layout. */
  kerna_array_info info() const {
    return detail::describe<kerna_array_info>(kerna_array_get_info, get());
  }

  /** Its device. */
  Device device() const { return Device(info().device); }

  /** The number of elements. */
  size_t size() const { return info().count; }

  /** The extent of each dimension. */
  std::vector<int64_t> shape() const {
    const kerna_array_info all = info();
    return std::vector<int64_t>(all.shape, all.shape + all.ndim);
  }

  /** Where its first element is, in the driver's terms. */
  kerna_native_memory native() const {
    return detail::describe<kerna_native_memory>(kerna_array_get_native, get());
  }

  /** Counts as a write on that stream, for work that Kerna cannot see: kerna_stream_use_array(). */
  void use_on(const Stream& stream) const { check(kerna_stream_use_array(stream.get(), get())); }

  /** Waits for all work on it, on any stream. */
  void synchronize() const { check(kerna_array_synchronize(get())); }

  /** Waits likewise, but returns false if the timeout comes first. */
  [[nodiscard]] bool synchronize_for(std::chrono::nanoseconds timeout) const {
    return detail::in_time(kerna_array_synchronize_for(get(), detail::timeout_ns(timeout)));
  }

  /** Waits for all work on a pinned or managed array, and gives its first element to the host. */
  T* host() const {
    synchronize();
    return host_without_waiting();
  }

  /** Starts to move a managed array to its device, ahead of its use there. */
  void prefetch(const Stream& stream = {}) const {
    check(kerna_array_prefetch(get(), info().device, stream.get()));
  }

  /** Starts to move a managed array to the host. */
  void prefetch_to_host(const Stream& stream = {}) const {
    check(kerna_array_prefetch(get(), nullptr, stream.get()));
  }

  /** Waits for its work, and names it to from_ipc_handle() in another process. */
  kerna_ipc_handle ipc_handle() const {
    return detail::fetch<kerna_ipc_handle>(kerna_array_export, get());
  }

  /** @name Copies
   *  A host range is a `std::vector`, `std::array`, `std::span` or the like, in the array's order.
   *  @{ */

  /** Copies all the elements from a host range, and returns when done. */
  template <class Range>
  void upload(const Range& source) const {
    static_assert(std::is_same_v<detail::element_of<const Range>, T>, "the element types differ");
    check(kerna_array_upload(get(), std::data(source), std::size(source) * sizeof(T)));
  }

  /** Copies all the elements to a host range, and returns when done. */
  template <class Range>
  void to_host(Range&& destination) const {
    static_assert(std::is_same_v<detail::element_of<Range>, T>, "the element types differ");
    check(kerna_array_to_host(get(), std::data(destination), std::size(destination) * sizeof(T)));
  }

  /** Copies all the elements to a new vector. */
  std::vector<T> to_host() const {
    if constexpr (std::is_same_v<T, bool>) {  // std::vector<bool> packs its bits.
      const std::vector<uint8_t> bytes = reinterpret<uint8_t>().to_host();
      return std::vector<bool>(bytes.begin(), bytes.end());
    } else {
      std::vector<T> elements(size());
      to_host(elements);
      return elements;
    }
  }

  /**
   * Copies from host elements with strides of their own, in bytes (none: dense), after the stream's
   * earlier work. If that work outlasts the timeout, copies nothing and throws.
   */
  void write(const T* source, const Shape& strides = {}, const Stream& stream = {},
             std::optional<std::chrono::nanoseconds> timeout = {}) const {
    check(kerna_array_write(get(), source, host_strides(strides), stream.get(),
                            timeout ? detail::timeout_ns(*timeout) : KERNA_FOREVER));
  }

  /** The reverse of write(). Host bytes between the elements are left alone. */
  void read(T* destination, const Shape& strides = {}, const Stream& stream = {},
            std::optional<std::chrono::nanoseconds> timeout = {}) const {
    check(kerna_array_read(get(), destination, host_strides(strides), stream.get(),
                           timeout ? detail::timeout_ns(*timeout) : KERNA_FOREVER));
  }

  /**
   * Copies from an array of the same shape, which may be pinned or overlap. This waits only if the
   * source is of another device.
   */
  void copy_from(const Array& source, const Stream& stream = {}) const {
    check(kerna_array_copy(get(), source.get(), stream.get()));
  }

  /** Sets every element, and does not wait. */
  void fill(const T& value, const Stream& stream = {}) const {
    check(kerna_array_fill(get(), kerna_arg_value(dtype_of<T>, &value, sizeof(T)), stream.get()));
  }

  /** @}
   *  @name Views
   *  @{ */

  /** Another owner of the same array. */
  Array view() const { return make_view(kerna_array_retain); }

  /** `count` indices of one axis: `start`, `start + step`, and so on. */
  Array slice(uint32_t axis, int64_t start, int64_t count, int64_t step = 1) const {
    return make_view(kerna_array_slice, axis, start, count, step);
  }

  /** One index of one axis, without that axis. */
  Array select(uint32_t axis, int64_t index) const {
    return make_view(kerna_array_select, axis, index);
  }

  /** The axes in reverse. */
  Array transpose() const { return make_view(kerna_array_transpose, nullptr); }

  /** Axis `axes[i]` as axis `i`. */
  Array transpose(const std::vector<uint32_t>& axes) const {
    detail::require_one_for_each_axis("axes", axes.size(), info().ndim);
    return make_view(kerna_array_transpose, axes.data());
  }

  /** The elements, taken in `order`, in another shape. One extent may be -1: what is left. */
  Array reshape(const Shape& extents, Order order = Order::row_major) const {
    return make_view(kerna_array_reshape, extents.size(), extents.data(),
                     static_cast<kerna_order>(order));
  }

  /** The array repeated to a larger shape, by NumPy's rule. The view is read-only. */
  Array broadcast(const Shape& extents) const {
    return make_view(kerna_array_broadcast, extents.size(), extents.data());
  }

  /** Other strides, in bytes, within the array. The view is read-only if it may overlap itself. */
  Array restride(const Shape& extents, const Shape& strides) const {
    detail::require_one_for_each_axis("strides", strides.size(),
                                      static_cast<uint32_t>(extents.size()));
    return make_view(kerna_array_restride, extents.size(), extents.data(), strides.data());
  }

  /** The bytes as another type. If the size differs, the fastest axis in `order` is resized. */
  template <class Other>
  Array<Other> reinterpret(Order order = Order::row_major) const {
    return Array<Other>(detail::fetch<kerna_array>(kerna_array_reinterpret, get(),
                                                   detail::dtype_with_fields<Other>(),
                                                   sizeof(Other), static_cast<kerna_order>(order)));
  }

  /** @} */

 private:
  friend class Stream;

  T* host_without_waiting() const {
    void* first = native().host;
    if (!first && size() != 0) {
      throw Error(KERNA_ERROR_UNSUPPORTED,
                  "the host cannot reach this array's memory. Copy it with to_host(), or make it "
                  "with Memory::pinned or Memory::managed.");
    }
    return static_cast<T*>(first);
  }

  template <class Function, class... Args>
  Array make_view(Function function, Args... args) const {
    return Array(detail::fetch<kerna_array>(function, get(), args...));
  }

  const int64_t* host_strides(const Shape& strides) const {
    if (strides.size() == 0) return nullptr;
    detail::require_one_for_each_axis("strides", strides.size(), info().ndim);
    return strides.data();
  }
};

/// @cond
namespace detail {

// Of wrapped memory: the one that C names, and the one that C++ does.
struct Owners {
  kerna_deleter deleter;
  void* owner;
  std::shared_ptr<const void> shared;

  static void end(void* self) {
    const std::unique_ptr<Owners> owners(static_cast<Owners*>(self));
    if (owners->deleter) owners->deleter(owners->owner);
  }
};

template <class T, class Function>
Array<T> over(Function function, const Context& context, const Shape& shape,
              kerna_foreign_memory memory, std::shared_ptr<const void> owner) {
  memory.struct_size = sizeof memory;
  memory.item_bytes = sizeof(T);
  std::unique_ptr<Owners> held;
  if (owner) {
    held = std::make_unique<Owners>(Owners{memory.deleter, memory.owner, std::move(owner)});
    memory.deleter = Owners::end;
    memory.owner = held.get();
  }
  const auto raw = fetch<kerna_array>(function, context.get(), dtype_with_fields<T>(), shape.size(),
                                      shape.data(), &memory);
  static_cast<void>(held.release());  // NOLINT(bugprone-unused-return-value): now the deleter's
  return Array<T>(raw);
}

template <class T, class Function>
Array<T> allocate(Function function, const Context& context, const Shape& shape,
                  ArrayOptions options) {
  const kerna_array_options raw{sizeof raw, static_cast<kerna_order>(options.order),
                                static_cast<kerna_memory>(options.memory), sizeof(T)};
  return Array<T>(fetch<kerna_array>(function, context.get(), dtype_with_fields<T>(), shape.size(),
                                     shape.data(), &raw));
}

}  // namespace detail
/// @endcond

/** Makes an array whose elements are not set. */
template <class T>
Array<T> empty(const Context& context, const Shape& shape, ArrayOptions options = {}) {
  return detail::allocate<T>(kerna_array_empty, context, shape, options);
}

/** Makes an array of zeros. */
template <class T>
Array<T> zeros(const Context& context, const Shape& shape, ArrayOptions options = {}) {
  return detail::allocate<T>(kerna_array_zeros, context, shape, options);
}

/** Makes an array of that shape from a host range whose elements are in the array's order. */
template <class Range>
auto to_device(const Context& context, const Range& source, const Shape& shape,
               ArrayOptions options = {}) {
  auto array = empty<detail::element_of<const Range>>(context, shape, options);
  array.upload(source);
  return array;
}

/** Makes a dense copy of an array of any device. */
template <class T>
Array<T> to_device(const Context& context, const Array<T>& source, ArrayOptions options = {}) {
  Array<T> array = empty<T>(context, source.shape(), options);
  array.copy_from(source);
  return array;
}

/** Makes an array of one dimension from a host range. */
template <class Range>
auto to_device(const Context& context, const Range& source) {
  return to_device(context, source, std::size(source));
}

/**
 * Makes an array over the caller's memory, without a copy. It holds on to `owner` until the array,
 * its views and the work on them have ended. The sizes in `memory` need not be set.
 */
template <class T>
Array<T> wrap(const Context& context, const Shape& shape, kerna_foreign_memory memory,
              std::shared_ptr<const void> owner = {}) {
  return detail::over<T>(kerna_array_wrap, context, shape, memory, std::move(owner));
}

/**
 * Makes a pinned array over the caller's dense host memory. The last release of the array and its
 * views waits for their work, after which the memory may be freed; unless there is an `owner`,
 * which is then held until that work has ended.
 */
template <class T>
Array<T> pin(const Context& context, T* host, const Shape& shape, Order order = Order::row_major,
             std::shared_ptr<const void> owner = {}) {
  kerna_foreign_memory memory{};
  memory.address = reinterpret_cast<uintptr_t>(host);
  memory.order = static_cast<kerna_order>(order);
  return detail::over<T>(kerna_array_pin, context, shape, memory, std::move(owner));
}

/** Makes an array over the memory that Array::ipc_handle() named. Throws unless it holds `T`. */
template <class T>
Array<T> from_ipc_handle(const Context& context, const kerna_ipc_handle& handle) {
  // This gives a record its fields, which the handle lacks.
  return Array<T>(detail::fetch<kerna_array>(kerna_array_import, context.get(), &handle))
      .template reinterpret<T>();
}

}  // namespace kerna

#endif
