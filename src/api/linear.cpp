// Entry points for the linear operations: Fourier transforms and BLAS.
#include <array>

#include "api/handles.hpp"
#include "ops/blas/blas.hpp"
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
    with_stream(output, std::array{input}, stream, [&](const Array& result, Stream& chosen) {
      fft::transform(*resolve(input), result, request, chosen);
    });
  });
}

namespace {

kerna_status multiply(blas::Routine routine, kerna_arg alpha, kerna_array a, kerna_array b,
                      kerna_arg beta, kerna_array c, kerna_conjugate conjugate,
                      kerna_stream stream) {
  return guarded([&] {
    with_stream(c, std::array{a, b}, stream, [&](const Array& result, Stream& chosen) {
      blas::multiply(routine, alpha, *resolve(a), *resolve(b), beta, result, conjugate, chosen);
    });
  });
}

kerna_status add_scaled(const char* name, kerna_arg alpha, kerna_array x, kerna_arg beta,
                        kerna_array y, kerna_stream stream) {
  return guarded([&] {
    with_stream(y, std::array{x}, stream, [&](const Array& result, Stream& chosen) {
      blas::axpby(name, alpha, *resolve(x), beta, result, chosen);
    });
  });
}

}  // namespace

kerna_status kerna_blas_gemm(kerna_arg alpha, kerna_array a, kerna_array b, kerna_arg beta,
                             kerna_array c, kerna_conjugate conjugate, kerna_stream stream) {
  return multiply(blas::Routine::gemm, alpha, a, b, beta, c, conjugate, stream);
}

kerna_status kerna_blas_axpby(kerna_arg alpha, kerna_array x, kerna_arg beta, kerna_array y,
                              kerna_stream stream) {
  return add_scaled("axpby", alpha, x, beta, y, stream);
}

kerna_status kerna_blas_matmul(double alpha, kerna_array a, kerna_array b, double beta,
                               kerna_array c, kerna_stream stream) {
  return multiply(blas::Routine::matmul, kerna_arg_float(alpha), a, b, kerna_arg_float(beta), c,
                  KERNA_CONJUGATE_NONE, stream);
}

kerna_status kerna_blas_gemv(double alpha, kerna_array a, kerna_array x, double beta, kerna_array y,
                             kerna_stream stream) {
  return multiply(blas::Routine::gemv, kerna_arg_float(alpha), a, x, kerna_arg_float(beta), y,
                  KERNA_CONJUGATE_NONE, stream);
}

kerna_status kerna_blas_dot(kerna_array x, kerna_array y, kerna_array result, kerna_stream stream) {
  return multiply(blas::Routine::dot, kerna_arg_int(1), x, y, kerna_arg_int(0), result,
                  KERNA_CONJUGATE_NONE, stream);
}

kerna_status kerna_blas_axpy(double alpha, kerna_array x, kerna_array y, kerna_stream stream) {
  return add_scaled("axpy", kerna_arg_float(alpha), x, kerna_arg_int(1), y, stream);
}
