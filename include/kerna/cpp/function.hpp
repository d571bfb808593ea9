/**
 * @file function.hpp
 * @brief Kernels, and launching them.
 */
#ifndef KERNA_CPP_FUNCTION_HPP
#define KERNA_CPP_FUNCTION_HPP

#include <kerna/cpp/tensor_map.hpp>
#include <kerna/cpp/texture.hpp>

namespace kerna {

/** The size of a grid or block: `x`, `{x, y}`, `{x, y, z}` or a `dim3`. */
struct Dims {
  uint64_t extents[3] = {1, 1, 1}; /**< Along x, y and z. */
  uint32_t ndim;                   /**< How many of them were given. */

  /** From one to three integers of any type. */
  template <class X, class... Rest, class = detail::if_integers<X, Rest...>>
  Dims(X x, Rest... rest) : ndim(1 + sizeof...(rest)) {
    static_assert(sizeof...(rest) < 3, "a launch has at most three dimensions");
    uint64_t* next = extents;
    ((*next++ = extent(x)), ..., (*next++ = extent(rest)));
  }

  /** From CUDA's `dim3`, or anything else with an `x`, a `y` and a `z`. */
  template <class Dim3,
            class = detail::if_integers<decltype(Dim3::x), decltype(Dim3::y), decltype(Dim3::z)>>
  Dims(const Dim3& size) : Dims(size.x, size.y, size.z) {}

 private:
  template <class Integer>
  static uint64_t extent(Integer value) {
    if constexpr (std::is_signed_v<Integer>) {
      if (value < 0) {
        throw Error(KERNA_ERROR_VALUE,
                    "a grid or block cannot have the negative size " + std::to_string(value) + ".");
      }
    }
    return static_cast<uint64_t>(value);
  }
};

/** The size of a launch, and where it goes. grid(), threads() and at_least() make one. */
struct Launch {
  kerna_launch_config config; /**< As the C interface takes it. */
  bool counts_threads;        /**< Whether `config.grid` counts threads, not blocks. */

  /** The same launch on a stream, which it does not keep alive. */
  [[nodiscard]] Launch on(const Stream& stream) const noexcept {
    Launch launch = *this;
    launch.config.stream = stream.get();
    return launch;
  }

  /** The same launch with dynamic shared memory; on OpenCL, for its one `__local` parameter. */
  [[nodiscard]] Launch shared(uint64_t bytes) const noexcept {
    Launch launch = *this;
    launch.config.shared_bytes = bytes;
    return launch;
  }

  /** The same launch with all its blocks running at once. A kernel that needs that gets it anyway.
   */
  [[nodiscard]] Launch cooperative() const noexcept {
    Launch launch = *this;
    launch.config.is_cooperative = 1;
    return launch;
  }

  /** The same launch in clusters of that many blocks. */
  [[nodiscard]] Launch cluster(const Dims& blocks) const noexcept {
    Launch launch = *this;
    std::copy_n(blocks.extents, 3, launch.config.cluster);
    return launch;
  }

  /** The same launch, free to start early; see kerna_launch_config::is_dependent. */
  [[nodiscard]] Launch dependent() const noexcept {
    Launch launch = *this;
    launch.config.is_dependent = 1;
    return launch;
  }

  /** The same launch, asking for that percentage of the most shared memory, and the rest as L1. */
  [[nodiscard]] Launch carveout(uint32_t percent) const noexcept {
    Launch launch = *this;
    launch.config.has_carveout = 1;
    launch.config.carveout_percent = percent;
    return launch;
  }

  /** The same launch of OpenCL C, with `get_global_id` starting from here. */
  [[nodiscard]] Launch offset(uint64_t x, uint64_t y = 0, uint64_t z = 0) const noexcept {
    Launch launch = *this;
    launch.config.offset[0] = x;
    launch.config.offset[1] = y;
    launch.config.offset[2] = z;
    return launch;
  }
};

/// @cond
namespace detail {

inline Launch make_launch(const Dims& size, const Dims* block, bool counts_threads,
                          bool may_overshoot) noexcept {
  Launch launch{};
  launch.counts_threads = counts_threads;
  launch.config.struct_size = sizeof launch.config;
  launch.config.ndim = block ? std::max(size.ndim, block->ndim) : size.ndim;
  launch.config.may_overshoot = may_overshoot;
  std::copy_n(size.extents, 3, launch.config.grid);
  if (block) std::copy_n(block->extents, 3, launch.config.block);
  return launch;
}

}  // namespace detail
/// @endcond

/** A grid of `blocks`, each of `block` threads, as in CUDA's `<<<blocks, block>>>`. */
inline Launch grid(const Dims& blocks, const Dims& block) noexcept {
  return detail::make_launch(blocks, &block, false, false);
}

/** Exactly `count` threads, in blocks that Kerna picks. */
inline Launch threads(const Dims& count) noexcept {
  return detail::make_launch(count, nullptr, true, false);
}

/** Exactly `count` threads, which `block` must divide. */
inline Launch threads(const Dims& count, const Dims& block) noexcept {
  return detail::make_launch(count, &block, true, false);
}

/** `count` threads rounded up to blocks that Kerna picks, for a kernel that checks its bounds. */
inline Launch at_least(const Dims& count) noexcept {
  return detail::make_launch(count, nullptr, true, true);
}

/** `count` threads rounded up to whole blocks, for a kernel that checks its bounds. */
inline Launch at_least(const Dims& count, const Dims& block) noexcept {
  return detail::make_launch(count, &block, true, true);
}

/** Passes an array of any type and layout as a pointer to its first element. */
template <class T>
kerna_arg unchecked(const Array<T>& array) noexcept {
  return kerna_arg_unchecked(array.get());
}

/** Passes a raw device address, which nothing checks or orders. */
inline kerna_arg unchecked(uint64_t address) noexcept { return kerna_arg_address(address); }

/** Passes the size in bytes of an OpenCL `__local` parameter. */
inline kerna_arg local(uint64_t bytes) noexcept { return kerna_arg_local(bytes); }

/** A number that states its type. typed() makes one. */
template <class T>
struct Typed {
  T value; /**< The number. */
};

/** Passes a number as its C++ type, for a parameter of which only the width is known. */
template <class T>
Typed<T> typed(T value) noexcept {
  return {value};
}

/// @cond
namespace detail {

template <class T>
kerna_arg to_arg(const T& value) {
  return value_arg(value);
}

template <class T>
kerna_arg to_arg(const Array<T>& array) {
  return kerna_arg_array(array.get());
}

template <class T>
kerna_arg to_arg(const Typed<T>& number) {
  return kerna_arg_value(dtype_with_fields<T>(), &number.value, sizeof(T));
}

inline kerna_arg to_arg(const Texture& texture) { return kerna_arg_texture(texture.get()); }
inline kerna_arg to_arg(const TensorMap& map) { return kerna_arg_tensor_map(map.get()); }
inline kerna_arg to_arg(std::nullptr_t) { return kerna_arg_null(); }
inline kerna_arg to_arg(const kerna_arg& arg) { return arg; }

}  // namespace detail
/// @endcond

/** One kernel, with its signature. Module::operator[]() finds one. */
class Function : public Handle<kerna_function, kerna_function_release> {
 public:
  using Handle::Handle;

  /**
   * Checks the arguments against the signature and enqueues the kernel. It neither waits nor
   * allocates. An argument is an Array, a Texture, a TensorMap, a number (converted to the
   * parameter's type if it fits), a struct by value, `nullptr`, or the result of unchecked(),
   * local() or typed().
   */
  template <class... Args>
  void operator()(const Launch& size, const Args&... args) const {
    const std::array<kerna_arg, sizeof...(Args)> packed{detail::to_arg(args)...};
    launch(size, packed.data(), sizeof...(Args));
  }

  /** The same, for a list of arguments that is known only at run time. */
  void launch(const Launch& size, const kerna_arg* args, uint32_t count) const {
    check(size.counts_threads ? kerna_launch_threads(get(), &size.config, args, count)
                              : kerna_launch(get(), &size.config, args, count));
  }

  /** The kernel with its last parameter filled, as kerna_function_with_failures() says. */
  Function with_failures(const std::vector<const char*>& messages) const {
    return Function(detail::fetch<kerna_function>(kerna_function_with_failures, get(),
                                                  static_cast<uint32_t>(messages.size()),
                                                  messages.data(), nullptr));
  }

  /** Its signature, registers and limits. The strings last as long as this object. */
  kerna_function_info info() const {
    return detail::describe<kerna_function_info>(kerna_function_get_info, get());
  }

  /** Parameter number `index`, from 0. The strings last as long as this object. */
  kerna_param_info param(uint32_t index) const {
    return detail::describe<kerna_param_info>(kerna_function_get_param, get(), index);
  }

  /** How many such blocks one compute unit can hold at once; 0 if they cannot run. */
  uint32_t occupancy(uint64_t block_threads, uint64_t shared_bytes = 0) const {
    return detail::fetch<uint32_t>(kerna_function_get_occupancy, get(), block_threads,
                                   shared_bytes);
  }

  /** The most blocks that a cooperative launch like this one can have. Its grid is not read. */
  uint64_t max_cooperative_blocks(const Launch& size) const {
    return detail::fetch<uint64_t>(kerna_function_get_max_cooperative_blocks, get(), &size.config);
  }
};

}  // namespace kerna

#endif
