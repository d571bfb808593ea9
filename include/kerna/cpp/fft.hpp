/**
 * @file fft.hpp
 * @brief Fourier transforms.
 */
#ifndef KERNA_CPP_FFT_HPP
#define KERNA_CPP_FFT_HPP

#include <kerna/cpp/array.hpp>
#include <numeric>

/**
 * Transforms of arrays in any layout. Both are complex, or one is real and the other holds
 * `n / 2 + 1` frequencies along the last of the axes; see kerna_fft(). No call waits.
 */
namespace kerna::fft {

/** What to transform, and how. */
struct Options {
  std::vector<uint32_t> axes = {};   /**< All of them, if this is empty. */
  std::vector<int64_t> lengths = {}; /**< To which the input is cut or padded along those axes. */
  std::optional<double> scale = {};  /**< Replaces 1 for forward(), and 1 / n for inverse(). */
};

/// @cond
namespace detail {

template <class In, class Out>
void transform(const Array<In>& input, const Array<Out>& output, const Options& options,
               kerna_fft_direction direction, const Stream& stream) {
  const kerna_array_info signal = std::is_floating_point_v<Out> ? output.info() : input.info();
  auto [axes, lengths, scale] = options;
  if (axes.empty()) {
    axes.resize(signal.ndim);
    std::iota(axes.begin(), axes.end(), 0U);
  }
  if (!lengths.empty() && lengths.size() != axes.size()) {
    throw Error(KERNA_ERROR_VALUE, "an FFT along " + std::to_string(axes.size()) + " axes got " +
                                       std::to_string(lengths.size()) + " lengths.");
  }
  double count = 1;
  for (size_t i = 0; i < axes.size() && axes[i] < signal.ndim; ++i) {
    count *= static_cast<double>(lengths.empty() ? signal.shape[axes[i]] : lengths[i]);
  }
  check(kerna_fft(input.get(), output.get(), static_cast<uint32_t>(axes.size()), axes.data(),
                  lengths.empty() ? nullptr : lengths.data(), direction,
                  scale.value_or(direction == KERNA_FFT_FORWARD ? 1 : 1 / count), stream.get()));
}

}  // namespace detail
/// @endcond

/** Sets `output` to the transform of `input`, which it may overlap. */
template <class In, class Out>
void forward(const Array<In>& input, const Array<Out>& output, const Options& options = {},
             const Stream& stream = {}) {
  detail::transform(input, output, options, KERNA_FFT_FORWARD, stream);
}

/** Undoes forward(). */
template <class In, class Out>
void inverse(const Array<In>& input, const Array<Out>& output, const Options& options = {},
             const Stream& stream = {}) {
  detail::transform(input, output, options, KERNA_FFT_INVERSE, stream);
}

}  // namespace kerna::fft

#endif
