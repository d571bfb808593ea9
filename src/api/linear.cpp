// Entry points for the linear operations: Fourier transforms and BLAS.
#include "api/handles.hpp"
#include "ops/blas.hpp"
#include "ops/fft/fft.hpp"

using namespace kerna;
using namespace kerna::api;

kerna_status kerna_fft(kerna_array input, kerna_array output, uint32_t axis_count,
                       const uint32_t* axes, const int64_t* lengths, kerna_fft_direction direction,
                       double scale, kerna_stream stream) {
  return guarded([&] {
    if (direction != KERNA_FFT_FORWARD && direction != KERNA_FFT_INVERSE) {
      fail(KERNA_ERROR_VALUE, "{} is no direction; see kerna_fft_direction_value.", direction);
    }
    if (axis_count != 0) required(axes, "axes");
    const fft::Request request{{axes, axis_count}, lengths, direction == KERNA_FFT_INVERSE, scale};
    with_stream(output, stream, [&](const Array& result, Stream& chosen) {
      fft::transform(*resolve(input), result, request, chosen);
    });
  });
}

kerna_status kerna_blas_matmul(double alpha, kerna_array a, kerna_array b, double beta,
                               kerna_array c, kerna_stream stream) {
  return guarded([&] {
    with_stream(c, stream, [&](const Array& result, Stream& chosen) {
      blas::matmul(alpha, *resolve(a), *resolve(b), beta, result, chosen);
    });
  });
}

kerna_status kerna_blas_gemv(double alpha, kerna_array a, kerna_array x, double beta, kerna_array y,
                             kerna_stream stream) {
  return guarded([&] {
    with_stream(y, stream, [&](const Array& result, Stream& chosen) {
      blas::gemv(alpha, *resolve(a), *resolve(x), beta, result, chosen);
    });
  });
}

kerna_status kerna_blas_dot(kerna_array x, kerna_array y, kerna_array result, kerna_stream stream) {
  return guarded([&] {
    with_stream(result, stream, [&](const Array& sum, Stream& chosen) {
      blas::dot(*resolve(x), *resolve(y), sum, chosen);
    });
  });
}

kerna_status kerna_blas_axpy(double alpha, kerna_array x, kerna_array y, kerna_stream stream) {
  return guarded([&] {
    with_stream(y, stream, [&](const Array& result, Stream& chosen) {
      blas::axpy(alpha, *resolve(x), result, chosen);
    });
  });
}
