// BLAS on arrays of any layout and any type of number.
#pragma once

#include "core/memory/array.hpp"

namespace kerna::blas {

// Which of NumPy's products a routine takes.
enum class Routine { gemm, matmul, gemv, dot };

void multiply(Routine routine, const kerna_arg& alpha, const Array& a, const Array& b,
              const kerna_arg& beta, const Array& c, kerna_conjugate conjugate, Stream& stream);

// Messages call it `name`.
void axpby(const char* name, const kerna_arg& alpha, const Array& x, const kerna_arg& beta,
           const Array& y, Stream& stream);

}  // namespace kerna::blas
