// cuBLAS's routines on vectors. As in BLAS, a count below 1 is no error, and means no elements.
#include "cublas.hpp"

namespace kerna::cudart::cublas {
namespace {

kerna_dtype part_of(kerna_dtype dtype) {
  return dtype == KERNA_COMPLEX64    ? KERNA_FLOAT32
         : dtype == KERNA_COMPLEX128 ? KERNA_FLOAT64
                                     : dtype;
}

void store_zero(const View& out, const Stream& queue) {
  check(kerna_array_fill(out.get(), kerna_arg_int(0), queue.get()));
}

void axpy(BlasContext& blas, kerna_dtype dtype, int n, const void* alpha, const void* x, int incx,
          void* y, int incy) {
  if (n <= 0) return;
  blas.submit([factor = blas.factor(alpha, dtype), from = vector(x, dtype, n, incx, "x"),
               to = vector(y, dtype, n, incy, "y")](const Stream& queue) {
    axpby(factor, from, Factor(1), to, queue);
  });
}

void scal(BlasContext& blas, kerna_dtype dtype, kerna_dtype factor_type, int n, const void* alpha,
          void* x, int incx) {
  if (n <= 0 || incx <= 0) return;
  blas.submit([factor = blas.factor(alpha, factor_type), view = vector(x, dtype, n, incx, "x")](
                  const Stream& queue) { axpby(factor, view, Factor(0), view, queue); });
}

void copy_vector(BlasContext& blas, kerna_dtype dtype, int n, const void* x, int incx, void* y,
                 int incy) {
  if (n <= 0) return;
  blas.submit([from = vector(x, dtype, n, incx, "x"),
               to = vector(y, dtype, n, incy, "y")](const Stream& queue) {
    check(kerna_array_copy(to.get(), from.get(), queue.get()));
  });
}

void swap_vectors(BlasContext& blas, kerna_dtype dtype, int n, void* x, int incx, void* y,
                  int incy) {
  if (n <= 0) return;
  blas.submit([=, a = vector(x, dtype, n, incx, "x"),
               b = vector(y, dtype, n, incy, "y")](const Stream& queue) {
    const View kept = scratch(dtype, {n});
    for (const auto& [to, from] : {std::pair(kept, a), std::pair(a, b), std::pair(b, kept)}) {
      check(kerna_array_copy(to.get(), from.get(), queue.get()));
    }
  });
}

void dot(BlasContext& blas, kerna_dtype dtype, kerna_conjugate conjugate, int n, const void* x,
         int incx, const void* y, int incy, void* result) {
  if (n <= 0) return blas.give(result, dtype, store_zero);
  blas.give(result, dtype,
            [=, a = vector(x, dtype, n, incx, "x"), b = vector(y, dtype, n, incy, "y")](
                const View& out, const Stream& queue) {
              check(kerna_blas_gemm(kerna_arg_int(1), a.get(), b.get(), kerna_arg_int(0), out.get(),
                                    conjugate, queue.get()));
            });
}

// Reduces a vector to one number, which is 0 if the count or the increment is not positive. The
// code has an element's parts as `re` and `im`, and sets `total`.
void reduce_vector(BlasContext& blas, kerna_dtype dtype, int n, const void* x, int incx,
                   void* result, const char* code, const kerna_operand& total,
                   const char* preamble = nullptr) {
  if (n <= 0 || incx <= 0) return blas.give(result, total.dtype, store_zero);
  const std::string whole = text(
      "const double re = ", dtype == part_of(dtype) ? "x, im = 0; " : "x.re, im = x.im; ", code);
  blas.give(result, total.dtype,
            [=, view = vector(x, dtype, n, incx, "x")](const View& out, const Stream& queue) {
              compute(whole.c_str(), {{.name = "x", .dtype = dtype}, total}, {view, out}, queue,
                      preamble);
            });
}

void asum(BlasContext& blas, kerna_dtype dtype, int n, const void* x, int incx, void* result) {
  reduce_vector(blas, dtype, n, x, incx, result, "total = fabs(re) + fabs(im);",
                {.name = "total",
                 .dtype = part_of(dtype),
                 .role = KERNA_ROLE_REDUCE,
                 .combine = "a + b",
                 .neutral = "0",
                 .total_dtype = KERNA_FLOAT64});
}

// Blue's way: the squares of tiny and of huge numbers are scaled, and summed apart.
void nrm2(BlasContext& blas, kerna_dtype dtype, int n, const void* x, int incx, void* result) {
  constexpr const char* preamble = R"(
typedef struct { double tiny, usual, huge; } Squares;
Squares squares(double tiny, double usual, double huge) { const Squares s = {tiny, usual, huge}; return s; }
Squares plus(Squares a, Squares b) { return squares(a.tiny + b.tiny, a.usual + b.usual, a.huge + b.huge); }
Squares square(double x) {
  const double up = x * 0x1p537, down = x * 0x1p-538;
  if (fabs(x) > 0x1p486) return squares(0, 0, down * down);
  return fabs(x) < 0x1p-511 ? squares(up * up, 0, 0) : squares(0, x * x, 0);
}
double root(Squares s) {
  if (s.huge > 0) return sqrt(s.huge + s.usual * 0x1p-538 * 0x1p-538) * 0x1p538;
  return hypot(sqrt(s.usual), sqrt(s.tiny) * 0x1p-537);
})";
  reduce_vector(blas, dtype, n, x, incx, result, "total = plus(square(re), square(im));",
                {.name = "total",
                 .dtype = part_of(dtype),
                 .role = KERNA_ROLE_REDUCE,
                 .combine = "plus(a, b)",
                 .neutral = "squares(0, 0, 0)",
                 .finish = "root(a)",
                 .total_dtype = KERNA_RECORD,
                 .total_type = "Squares",
                 .total_bytes = 3 * sizeof(double)},
                preamble);
}

// Its index counts from 1.
void find_extreme(BlasContext& blas, kerna_dtype dtype, kerna_role role, int n, const void* x,
                  int incx, int* result) {
  reduce_vector(blas, dtype, n, x, incx, result, "total = fabs(re) + fabs(im);",
                {.name = "total",
                 .dtype = KERNA_INT32,
                 .role = role,
                 .finish = "a.index + 1",
                 .total_dtype = part_of(dtype)});
}

}  // namespace

// `T` and `t` are a type's letter, and `reals` is the start of a name whose result is real.
#define CUBLAS_VECTORS(T, t, reals, dtype)                                                         \
  CUBLAS_ENTRY(cublas##T##axpy_v2,                                                                 \
               (Id handle, int n, const void* alpha, const void* x, int incx, void* y, int incy),  \
               axpy, dtype, n, alpha, x, incx, y, incy)                                            \
  CUBLAS_ENTRY(cublas##T##copy_v2, (Id handle, int n, const void* x, int incx, void* y, int incy), \
               copy_vector, dtype, n, x, incx, y, incy)                                            \
  CUBLAS_ENTRY(cublas##T##swap_v2, (Id handle, int n, void* x, int incx, void* y, int incy),       \
               swap_vectors, dtype, n, x, incx, y, incy)                                           \
  CUBLAS_SCAL(T, dtype, dtype)                                                                     \
  CUBLAS_ENTRY(cublas##reals##asum_v2, (Id handle, int n, const void* x, int incx, void* result),  \
               asum, dtype, n, x, incx, result)                                                    \
  CUBLAS_ENTRY(cublas##reals##nrm2_v2, (Id handle, int n, const void* x, int incx, void* result),  \
               nrm2, dtype, n, x, incx, result)                                                    \
  CUBLAS_ENTRY(cublasI##t##amax_v2, (Id handle, int n, const void* x, int incx, int* result),      \
               find_extreme, dtype, KERNA_ROLE_ARGMAX, n, x, incx, result)                         \
  CUBLAS_ENTRY(cublasI##t##amin_v2, (Id handle, int n, const void* x, int incx, int* result),      \
               find_extreme, dtype, KERNA_ROLE_ARGMIN, n, x, incx, result)
#define CUBLAS_SCAL(T, dtype, factor_type)                                                         \
  CUBLAS_ENTRY(cublas##T##scal_v2, (Id handle, int n, const void* alpha, void* x, int incx), scal, \
               dtype, factor_type, n, alpha, x, incx)
#define CUBLAS_DOT(name, dtype, conjugate)                                                         \
  CUBLAS_ENTRY(cublas##name##_v2,                                                                  \
               (Id handle, int n, const void* x, int incx, const void* y, int incy, void* result), \
               dot, dtype, KERNA_CONJUGATE_##conjugate, n, x, incx, y, incy, result)

CUBLAS_VECTORS(S, s, S, KERNA_FLOAT32)
CUBLAS_VECTORS(D, d, D, KERNA_FLOAT64)
CUBLAS_VECTORS(C, c, Sc, KERNA_COMPLEX64)
CUBLAS_VECTORS(Z, z, Dz, KERNA_COMPLEX128)
CUBLAS_SCAL(Cs, KERNA_COMPLEX64, KERNA_FLOAT32)
CUBLAS_SCAL(Zd, KERNA_COMPLEX128, KERNA_FLOAT64)
CUBLAS_DOT(Sdot, KERNA_FLOAT32, NONE)
CUBLAS_DOT(Ddot, KERNA_FLOAT64, NONE)
CUBLAS_DOT(Cdotu, KERNA_COMPLEX64, NONE)
CUBLAS_DOT(Cdotc, KERNA_COMPLEX64, A)
CUBLAS_DOT(Zdotu, KERNA_COMPLEX128, NONE)
CUBLAS_DOT(Zdotc, KERNA_COMPLEX128, A)

}  // namespace kerna::cudart::cublas
