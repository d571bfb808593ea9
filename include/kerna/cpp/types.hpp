/**
 * @file types.hpp
 * @brief Enumerations, shapes, and how C++ types map to Kerna's.
 */
#ifndef KERNA_CPP_TYPES_HPP
#define KERNA_CPP_TYPES_HPP

#include <algorithm>
#include <array>
#include <complex>
#include <kerna/cpp/handle.hpp>
#include <type_traits>
#include <vector>

namespace kerna {

/** A driver API. */
enum class Backend : kerna_backend {
  cuda = KERNA_BACKEND_CUDA,    /**< The CUDA Driver API. */
  opencl = KERNA_BACKEND_OPENCL /**< OpenCL 1.2 or later. */
};

/** Software that Kerna looks for when it first needs it. */
enum class Component : kerna_component {
  cuda_driver = KERNA_COMPONENT_CUDA_DRIVER,     /**< NVIDIA's driver. */
  opencl_loader = KERNA_COMPONENT_OPENCL_LOADER, /**< The library that finds OpenCL drivers. */
  nvrtc = KERNA_COMPONENT_NVRTC,                 /**< Compiles CUDA C. */
  nvcc = KERNA_COMPONENT_NVCC,                   /**< Compiles CUDA C that has host code too. */
  cuda_headers = KERNA_COMPONENT_CUDA_HEADERS,   /**< The folder of CUDA's headers. */
  cublas = KERNA_COMPONENT_CUBLAS,               /**< BLAS on CUDA. */
  cufft = KERNA_COMPONENT_CUFFT,                 /**< FFT on CUDA. */
  clblast = KERNA_COMPONENT_CLBLAST,             /**< Matrix products on OpenCL GPUs. */
  nvtx = KERNA_COMPONENT_NVTX                    /**< Shows ranges to profilers. */
};

/** The language of a module. */
enum class Format : kerna_format {
  automatic = KERNA_FORMAT_AUTO, /**< By the name's extension, or else by the content. */
  ptx = KERNA_FORMAT_PTX,        /**< PTX text. */
  cubin = KERNA_FORMAT_CUBIN,    /**< Machine code for one NVIDIA architecture. */
  fatbin = KERNA_FORMAT_FATBIN,  /**< A bundle of cubins and PTX. */
  cuda = KERNA_FORMAT_CUDA,      /**< CUDA C or C++. */
  opencl = KERNA_FORMAT_OPENCL,  /**< OpenCL C. */
  ltoir = KERNA_FORMAT_LTOIR     /**< Code for link-time optimization; only a part to link. */
};

/** The order of a dense array's elements. */
enum class Order : kerna_order {
  row_major = KERNA_ROW_MAJOR,      /**< The last index changes fastest. */
  column_major = KERNA_COLUMN_MAJOR /**< The first index changes fastest. */
};

/** Where an array lives. Kernels take arrays of each kind. */
enum class Memory : kerna_memory {
  device = KERNA_MEMORY_DEVICE,  /**< The device's own memory. */
  pinned = KERNA_MEMORY_PINNED,  /**< Page-locked host memory, mapped for the device. */
  managed = KERNA_MEMORY_MANAGED /**< Memory that moves to whichever side uses it. */
};

/** An IEEE half-precision number, for storage only. */
struct Float16 {
  uint16_t bits; /**< Its encoding. */
};

/** The upper half of a `float`, for storage only. */
struct BFloat16 {
  uint16_t bits; /**< Its encoding. */
};

/// @cond
namespace detail {

template <class... Values>
using if_integers = std::enable_if_t<(std::is_integral_v<Values> && ...)>;

template <class T>
constexpr kerna_dtype integer_dtype() {
  static_assert(sizeof(T) <= 8, "devices have no integers of more than 64 bits");
  constexpr int doublings = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
  return (std::is_signed_v<T> ? KERNA_INT8 : KERNA_UINT8) + doublings;
}

template <class T>
constexpr kerna_dtype deduce_dtype() {
  if constexpr (std::is_same_v<T, bool>) {
    return KERNA_BOOL;
  } else if constexpr (std::is_enum_v<T>) {
    return deduce_dtype<std::underlying_type_t<T>>();
  } else if constexpr (std::is_integral_v<T>) {
    return integer_dtype<T>();
  } else if constexpr (std::is_same_v<T, Float16>) {
    return KERNA_FLOAT16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return KERNA_BFLOAT16;
  } else if constexpr (std::is_same_v<T, float>) {
    return KERNA_FLOAT32;
  } else if constexpr (std::is_same_v<T, double>) {
    return KERNA_FLOAT64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return KERNA_COMPLEX64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return KERNA_COMPLEX128;
  } else {
    static_assert((std::is_class_v<T> || std::is_union_v<T>)&&std::is_trivially_copyable_v<T>,
                  "a device takes numbers and trivially copyable structs; to give it host data, "
                  "make an array with kerna::to_device");
    return KERNA_RECORD;
  }
}

}  // namespace detail
/// @endcond

/**
 * Kerna's type for `T`. A trivially copyable struct is a #KERNA_RECORD. Specialize this for a
 * number type of your own, such as CUDA's `__half`.
 */
template <class T>
inline constexpr kerna_dtype dtype_of = detail::deduce_dtype<std::remove_cv_t<T>>();

/** NumPy's name for the type `T`, such as "float32". */
template <class T>
const char* dtype_name() noexcept {
  return kerna_dtype_name(dtype_of<T>);
}

/** One integer for each dimension of an array: `n`, `{rows, columns}`, or `{}` for a scalar. */
class Shape {
 public:
  /** From integers of any type. */
  template <class... Integers, class = detail::if_integers<Integers...>>
  Shape(Integers... extents) noexcept
      : extents_{static_cast<int64_t>(extents)...}, size_(sizeof...(extents)) {}

  /** From a number of dimensions that is known only at run time. */
  Shape(const std::vector<int64_t>& extents) : size_(static_cast<uint32_t>(extents.size())) {
    if (extents.size() > KERNA_MAX_DIMS) {
      throw Error(KERNA_ERROR_VALUE, "a shape has " + std::to_string(extents.size()) +
                                         " dimensions, but the most is " +
                                         std::to_string(KERNA_MAX_DIMS) + ".");
    }
    std::copy(extents.begin(), extents.end(), extents_.begin());
  }

  /** The number of dimensions. */
  uint32_t size() const noexcept { return size_; }

  /** The extents. */
  const int64_t* data() const noexcept { return extents_.data(); }

 private:
  std::array<int64_t, KERNA_MAX_DIMS> extents_{};
  uint32_t size_;
};

}  // namespace kerna

#endif
