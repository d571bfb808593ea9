/**
 * @file blas.hpp
 * @brief Matrix and vector products.
 */
#ifndef KERNA_CPP_BLAS_HPP
#define KERNA_CPP_BLAS_HPP

#include <kerna/cpp/array.hpp>

/** cuBLAS or CLBlast, for arrays of `float` or `double` in any layout. No call waits. */
namespace kerna::blas {

/** Sets the matrix `c` to `alpha * a @ b + beta * c`. */
template <class T>
void matmul(const Array<T>& a, const Array<T>& b, const Array<T>& c, double alpha = 1,
            double beta = 0, const Stream& stream = {}) {
  check(kerna_blas_matmul(alpha, a.get(), b.get(), beta, c.get(), stream.get()));
}

/** Sets the vector `y` to `alpha * a @ x + beta * y`. */
template <class T>
void gemv(const Array<T>& a, const Array<T>& x, const Array<T>& y, double alpha = 1,
          double beta = 0, const Stream& stream = {}) {
  check(kerna_blas_gemv(alpha, a.get(), x.get(), beta, y.get(), stream.get()));
}

/** Sets the one element of `result` to the dot product of the vectors `x` and `y`. */
template <class T>
void dot(const Array<T>& x, const Array<T>& y, const Array<T>& result, const Stream& stream = {}) {
  check(kerna_blas_dot(x.get(), y.get(), result.get(), stream.get()));
}

/** Adds `alpha * x` to `y`, an array of the same shape. */
template <class T>
void axpy(double alpha, const Array<T>& x, const Array<T>& y, const Stream& stream = {}) {
  check(kerna_blas_axpy(alpha, x.get(), y.get(), stream.get()));
}

}  // namespace kerna::blas

#endif
