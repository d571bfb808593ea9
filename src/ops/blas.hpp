// BLAS on arrays of any layout. Those that a BLAS library can describe are used in place; the rest
// go through a copy.
#pragma once

#include "core/memory/array.hpp"

namespace kerna::blas {

void matmul(double alpha, const Array& a, const Array& b, double beta, const Array& c,
            Stream& stream);
void gemv(double alpha, const Array& a, const Array& x, double beta, const Array& y,
          Stream& stream);
void dot(const Array& x, const Array& y, const Array& result, Stream& stream);
void axpy(double alpha, const Array& x, const Array& y, Stream& stream);

}  // namespace kerna::blas
