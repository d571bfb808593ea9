/**
 * @file tensor_map.hpp
 * @brief Arrays that kernels copy box by box, with TMA.
 */
#ifndef KERNA_CPP_TENSOR_MAP_HPP
#define KERNA_CPP_TENSOR_MAP_HPP

#include <kerna/cpp/array.hpp>

namespace kerna {

/** Options for a new tensor map. */
struct TensorMapOptions {
  uint64_t swizzle_bytes = 0;      /**< 0 for none, 32, 64 or 128. */
  uint64_t interleave_bytes = 0;   /**< 0 for none, 16 or 32. */
  uint64_t l2_promotion_bytes = 0; /**< How much L2 fetches at once: 0, 64, 128 or 256. */
  bool fills_with_nan = false;     /**< What lies outside the array is read as NaN, not zero. */
  std::array<uint64_t, KERNA_MAX_TENSOR_DIMS> steps{}; /**< Take every n-th index of the box. */
};

/** A `CUtensorMap`, which keeps its array alive and in order. */
class TensorMap : public Handle<kerna_tensor_map, kerna_tensor_map_release> {
 public:
  using Handle::Handle;

  /** `box` has an extent for each of the array's axes. The last is the kernel's first coordinate.
   */
  template <class T>
  TensorMap(const Array<T>& array, const std::array<uint64_t, KERNA_MAX_TENSOR_DIMS>& box,
            const TensorMapOptions& options = {})
      : Handle(create(array.get(), box, options)) {}

  /** The `CUtensorMap` itself, which keeps nothing alive or in order. */
  std::array<unsigned char, KERNA_TENSOR_MAP_BYTES> native() const {
    std::array<unsigned char, KERNA_TENSOR_MAP_BYTES> bytes{};
    check(kerna_tensor_map_get_native(get(), bytes.data()));
    return bytes;
  }

 private:
  static kerna_tensor_map create(kerna_array array,
                                 const std::array<uint64_t, KERNA_MAX_TENSOR_DIMS>& box,
                                 const TensorMapOptions& options) {
    kerna_tensor_map_options raw{};
    raw.struct_size = sizeof raw;
    std::copy(box.begin(), box.end(), raw.box);
    std::copy(options.steps.begin(), options.steps.end(), raw.steps);
    raw.swizzle_bytes = options.swizzle_bytes;
    raw.interleave_bytes = options.interleave_bytes;
    raw.l2_promotion_bytes = options.l2_promotion_bytes;
    raw.fills_with_nan = options.fills_with_nan;
    return detail::fetch<kerna_tensor_map>(kerna_tensor_map_create, array, &raw);
  }
};

}  // namespace kerna

#endif
