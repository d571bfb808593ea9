// Fourier transforms of arrays of any layout, as kerna_fft() describes them.
#pragma once

#include "core/memory/array.hpp"

namespace kerna::fft {

struct Request {
  std::span<const uint32_t> axes;
  const int64_t* lengths;  // one for each axis, or null
  bool is_inverse;
  double scale;
};

void transform(const Array& input, const Array& output, const Request& request, Stream& stream);

}  // namespace kerna::fft
