// cuBLAS's routines on matrices, which are column-major.
#include <algorithm>
#include <span>

#include "cublas.hpp"

namespace kerna::cudart::cublas {
namespace {

enum Transposition { as_it_is = 0, transposed = 1, adjoint = 2 };

// A matrix or a batch of them, as a call names it.
struct Matrix {
  // The shape is that after any transposing.
  void check_for(int rows, int columns, const char* rule) const {
    require(form >= as_it_is && form <= adjoint, "an operation of CUBLAS_OP_N, _T or _C");
    require(leading >= std::max(1, form == as_it_is ? rows : columns), rule);
  }

  View view(int batch, int rows, int columns, const char* role) const {
    const int64_t item = bytes_of(dtype), step = leading * item;
    return view_elements(start, dtype, {batch, rows, columns},
                         {std::clamp(stride, -max_stride, max_stride) * item,
                          form == as_it_is ? item : step, form == as_it_is ? step : item},
                         role);
  }

  static constexpr int64_t max_stride = int64_t{1} << 56;  // far past any memory

  const void* start;
  kerna_dtype dtype;
  int leading;
  int form = as_it_is;
  int64_t stride = 0;  // from one of a batch to the next
};

struct Product {
  int m, n, k;
  Matrix a, b, c;
  int batch = 1;
  bool has_pointers = false;  // Each matrix's start is that of its batch's pointers.
};

kerna_conjugate conjugates_of(int form_of_a, int form_of_b) {
  return (form_of_a == adjoint ? KERNA_CONJUGATE_A : 0) |
         (form_of_b == adjoint ? KERNA_CONJUGATE_B : 0);
}

View widened(const View& view, kerna_dtype dtype, const Stream& queue) {
  const auto info = detail::describe<kerna_array_info>(kerna_array_get_info, view.get());
  if (info.dtype == dtype) return view;
  View wide = scratch(dtype, {info.shape, info.shape + info.ndim});
  compute(
      "y = x;",
      {{.name = "x", .dtype = info.dtype}, {.name = "y", .dtype = dtype, .role = KERNA_ROLE_OUT}},
      {view, wide}, queue);
  return wide;
}

Work::Enqueue multiplying(const Factor& alpha, const View& a, const View& b, const Factor& beta,
                          const View& c, kerna_dtype dtype, kerna_conjugate conjugate) {
  return [=](const Stream& queue) {
    const Factor of_product = alpha.read(queue), of_result = beta.read(queue);
    check(kerna_blas_gemm(of_product.argument(), widened(a, dtype, queue).get(),
                          widened(b, dtype, queue).get(), of_result.argument(), c.get(), conjugate,
                          queue.get()));
  };
}

Work::Enqueue multiplying(const Factor& alpha, const Product& product, const Factor& beta) {
  const auto& [m, n, k, a, b, c, batch, has_pointers] = product;
  const View result = c.view(batch, m, n, "C");
  if (k == 0 || alpha.is_known_zero()) {
    return [=](const Stream& queue) { axpby(beta, result, Factor(0), result, queue); };
  }
  return multiplying(alpha, a.view(batch, m, k, "A"), b.view(batch, k, n, "B"), beta, result,
                     c.dtype, conjugates_of(a.form, b.form));
}

// Points the matrix at one of a batch, and gives how many from there on are evenly spaced in one
// allocation, as if by a stride.
int aim(Matrix& matrix, std::span<const char* const> pointers) {
  matrix.start = pointers[0];
  matrix.stride = 0;
  const auto allocation = find_allocation(pointers[0]);
  const int64_t item = bytes_of(matrix.dtype),
                step = pointers.size() > 1 ? pointers[1] - pointers[0] : 0;
  size_t count = 1;
  while (count < pointers.size() && step % item == 0 &&
         pointers[count] - pointers[count - 1] == step &&
         find_allocation(pointers[count]) == allocation) {
    ++count;
  }
  if (count > 1) matrix.stride = step / item;
  return static_cast<int>(count);
}

// The pointers are in device memory, where earlier work may set them.
Work::Enqueue multiplying_each(const Factor& alpha, const Product& product, const Factor& beta) {
  const auto table = [&](const Matrix& matrix) {
    return vector(matrix.start, KERNA_UINT64, product.batch, 1, "an array of pointers");
  };
  return [=, tables = std::array{table(product.a), table(product.b), table(product.c)}](
             const Stream& queue) {
    const Factor of_product = alpha.read(queue), of_result = beta.read(queue);
    std::array<std::vector<const char*>, 3> pointers;
    for (size_t i = 0; i < 3; ++i) {
      pointers[i].resize(static_cast<size_t>(product.batch));
      unlocked([&] {
        check(kerna_array_read(tables[i].get(), pointers[i].data(), nullptr, queue.get(),
                               KERNA_FOREVER));
      });
    }
    Product piece = product;
    for (size_t done = 0; done < pointers[0].size(); done += static_cast<size_t>(piece.batch)) {
      // Looking only twice as far as the last piece went keeps this linear.
      const size_t count =
          std::min(pointers[0].size() - done, 2 * static_cast<size_t>(piece.batch));
      const auto next = [&](size_t i) { return std::span(pointers[i]).subspan(done, count); };
      piece.batch = std::min({aim(piece.a, next(0)), aim(piece.b, next(1)), aim(piece.c, next(2))});
      multiplying(of_product, piece, of_result)(queue);
    }
  };
}

void gemm(BlasContext& blas, kerna_dtype factor_type, const void* alpha, const void* beta,
          const Product& product) {
  const auto& [m, n, k, a, b, c, batch, has_pointers] = product;
  require(std::min({m, n, k, batch}) >= 0, "sizes >= 0");
  a.check_for(m, k, "lda >= the rows of A");
  b.check_for(k, n, "ldb >= the rows of B");
  c.check_for(m, n, "ldc >= m");
  if (std::min({m, n, batch}) == 0) return;
  const Factor of_product = blas.factor(alpha, factor_type),
               of_result = blas.factor(beta, factor_type);
  blas.submit(has_pointers ? multiplying_each(of_product, product, of_result)
                           : multiplying(of_product, product, of_result));
}

// From a cudaDataType; KERNA_UNKNOWN for one that Kerna lacks.
kerna_dtype dtype_named(int cuda_data_type) {
  switch (cuda_data_type) {
    case 0: return KERNA_FLOAT32;
    case 1: return KERNA_FLOAT64;
    case 2: return KERNA_FLOAT16;
    case 3: return KERNA_INT8;
    case 4: return KERNA_COMPLEX64;
    case 5: return KERNA_COMPLEX128;
    case 10: return KERNA_INT32;
    case 14: return KERNA_BFLOAT16;
    default: return KERNA_UNKNOWN;
  }
}

// A cublasComputeType_t names the factors' type, and may allow less precision than Kerna keeps.
kerna_dtype precision_of(int compute_type) {
  switch (compute_type) {
    case 64:
    case 65: return KERNA_FLOAT16;
    case 68:
    case 69:
    case 74:
    case 75:
    case 77:
    case 78: return KERNA_FLOAT32;
    case 70:
    case 71:
    case 79: return KERNA_FLOAT64;
    case 72:
    case 73: return KERNA_INT32;
    default: return KERNA_UNKNOWN;
  }
}

void gemm_mixed(BlasContext& blas, int compute_type, const void* alpha, const void* beta,
                const Product& product) {
  struct Types {
    kerna_dtype precision, operands, result, factors;
  };
  constexpr kerna_dtype f16 = KERNA_FLOAT16, bf16 = KERNA_BFLOAT16, f32 = KERNA_FLOAT32,
                        f64 = KERNA_FLOAT64, c64 = KERNA_COMPLEX64, c128 = KERNA_COMPLEX128,
                        i8 = KERNA_INT8, i32 = KERNA_INT32;
  static constexpr Types allowed[] = {
      {f16, f16, f16, f16}, {i32, i8, i32, i32},  {f32, f16, f16, f32},   {f32, bf16, bf16, f32},
      {f32, i8, f32, f32},  {f32, f16, f32, f32}, {f32, bf16, f32, f32},  {f32, f32, f32, f32},
      {f32, c64, c64, c64}, {f64, f64, f64, f64}, {f64, c128, c128, c128}};
  for (const Types& types : allowed) {
    if (types.precision == precision_of(compute_type) && types.operands == product.a.dtype &&
        types.operands == product.b.dtype && types.result == product.c.dtype) {
      return gemm(blas, types.factors, alpha, beta, product);
    }
  }
  throw Refusal{not_supported, "it does not take that mix of types. (CUBLAS_STATUS_NOT_SUPPORTED)"};
}

// Of one matrix.
View plain_view(const Matrix& matrix, int rows, int columns, const char* role) {
  return view_from(kerna_array_select, matrix.view(1, rows, columns, role).get(), 0U, 0);
}

void gemv(BlasContext& blas, int m, int n, const void* alpha, const Matrix& a, const void* x,
          int incx, const void* beta, void* y, int incy) {
  require(m >= 0 && n >= 0, "sizes >= 0");
  if (a.form != as_it_is) std::swap(m, n);
  a.check_for(m, n, "lda >= m");
  require(incx != 0 && incy != 0, "increments other than 0");
  if (m == 0 || n == 0) return;
  blas.submit(multiplying(blas.factor(alpha, a.dtype), plain_view(a, m, n, "A"),
                          vector(x, a.dtype, n, incx, "x"), blas.factor(beta, a.dtype),
                          vector(y, a.dtype, m, incy, "y"), a.dtype,
                          conjugates_of(a.form, as_it_is)));
}

void ger(BlasContext& blas, int form_of_y, int m, int n, const void* alpha, const void* x, int incx,
         const void* y, int incy, const Matrix& a) {
  require(m >= 0 && n >= 0, "sizes >= 0");
  a.check_for(m, n, "lda >= m");
  require(incx != 0 && incy != 0, "increments other than 0");
  if (m == 0 || n == 0) return;
  const auto shaped = [](const View& line, const Extents& shape) {
    return view_from(kerna_array_reshape, line.get(), 2U, shape.data(), KERNA_ROW_MAJOR);
  };
  blas.submit(multiplying(blas.factor(alpha, a.dtype),
                          shaped(vector(x, a.dtype, m, incx, "x"), {m, 1}),
                          shaped(vector(y, a.dtype, n, incy, "y"), {1, n}), Factor(1),
                          plain_view(a, m, n, "A"), a.dtype, conjugates_of(as_it_is, form_of_y)));
}

void geam(BlasContext& blas, int m, int n, const void* alpha, const Matrix& a, const void* beta,
          const Matrix& b, const Matrix& c) {
  require(m >= 0 && n >= 0, "sizes >= 0");
  a.check_for(m, n, "lda >= the rows of A");
  b.check_for(m, n, "ldb >= the rows of B");
  c.check_for(m, n, "ldc >= m");
  if (m == 0 || n == 0) return;
  struct Term {
    Factor factor;
    View view;
    bool is_conjugated;
  };
  const kerna_dtype dtype = c.dtype;
  std::vector<Term> terms;
  for (const auto& [scale, matrix] : {std::pair(alpha, a), std::pair(beta, b)}) {
    require(matrix.start != c.start || (matrix.form == as_it_is && matrix.leading == c.leading),
            "an operand that is also C to have its layout");
    const Factor factor = blas.factor(scale, dtype);
    if (factor.is_known_zero()) continue;
    terms.push_back({factor, plain_view(matrix, m, n, "an operand"),
                     matrix.form == adjoint && dtype >= KERNA_COMPLEX64});
  }
  blas.submit([=, result = plain_view(c, m, n, "C")](const Stream& queue) {
    const View sum = scratch(dtype, {m, n});
    check(kerna_array_fill(sum.get(), kerna_arg_int(0), queue.get()));
    for (const auto& [factor, view, is_conjugated] : terms) {
      const View term = is_conjugated ? scratch(dtype, {m, n}) : view;
      if (is_conjugated) {
        compute(
            "y = complex_conj(x);",
            {{.name = "x", .dtype = dtype}, {.name = "y", .dtype = dtype, .role = KERNA_ROLE_OUT}},
            {view, term}, queue);
      }
      axpby(factor, term, Factor(1), sum, queue);
    }
    check(kerna_array_copy(result.get(), sum.get(), queue.get()));
  });
}

}  // namespace

#define GEMM_START Id handle, int transa, int transb, int m, int n, int k, const void *alpha
#define CUBLAS_GEMM(T, suffix, dtype)                                                            \
  CUBLAS_ENTRY(cublas##T##gemm##suffix,                                                          \
               (GEMM_START, const void* a, int lda, const void* b, int ldb, const void* beta,    \
                void* c, int ldc),                                                               \
               gemm, dtype, alpha, beta,                                                         \
               {m, n, k, {a, dtype, lda, transa}, {b, dtype, ldb, transb}, {c, dtype, ldc}})     \
  CUBLAS_ENTRY(                                                                                  \
      cublas##T##gemmBatched,                                                                    \
      (GEMM_START, const void* a, int lda, const void* b, int ldb, const void* beta, void* c,    \
       int ldc, int batch),                                                                      \
      gemm, dtype, alpha, beta,                                                                  \
      {m, n, k, {a, dtype, lda, transa}, {b, dtype, ldb, transb}, {c, dtype, ldc}, batch, true}) \
  CUBLAS_ENTRY(cublas##T##gemmStridedBatched,                                                    \
               (GEMM_START, const void* a, int lda, int64_t step_a, const void* b, int ldb,      \
                int64_t step_b, const void* beta, void* c, int ldc, int64_t step_c, int batch),  \
               gemm, dtype, alpha, beta,                                                         \
               {m,                                                                               \
                n,                                                                               \
                k,                                                                               \
                {a, dtype, lda, transa, step_a},                                                 \
                {b, dtype, ldb, transb, step_b},                                                 \
                {c, dtype, ldc, as_it_is, step_c},                                               \
                batch})
#define CUBLAS_MATRICES(T, dtype)                                                                  \
  CUBLAS_GEMM(T, _v2, dtype)                                                                       \
  CUBLAS_ENTRY(cublas##T##gemv_v2,                                                                 \
               (Id handle, int trans, int m, int n, const void* alpha, const void* a, int lda,     \
                const void* x, int incx, const void* beta, void* y, int incy),                     \
               gemv, m, n, alpha, {a, dtype, lda, trans}, x, incx, beta, y, incy)                  \
  CUBLAS_ENTRY(cublas##T##geam,                                                                    \
               (Id handle, int transa, int transb, int m, int n, const void* alpha, const void* a, \
                int lda, const void* beta, const void* b, int ldb, void* c, int ldc),              \
               geam, m, n, alpha, {a, dtype, lda, transa}, beta, {b, dtype, ldb, transb},          \
               {c, dtype, ldc})
#define CUBLAS_GER(name, dtype, form_of_y)                                           \
  CUBLAS_ENTRY(cublas##name##_v2,                                                    \
               (Id handle, int m, int n, const void* alpha, const void* x, int incx, \
                const void* y, int incy, void* a, int lda),                          \
               ger, form_of_y, m, n, alpha, x, incx, y, incy, {a, dtype, lda})

CUBLAS_MATRICES(S, KERNA_FLOAT32)
CUBLAS_MATRICES(D, KERNA_FLOAT64)
CUBLAS_MATRICES(C, KERNA_COMPLEX64)
CUBLAS_MATRICES(Z, KERNA_COMPLEX128)
CUBLAS_GEMM(H, , KERNA_FLOAT16)
CUBLAS_GER(Sger, KERNA_FLOAT32, transposed)
CUBLAS_GER(Dger, KERNA_FLOAT64, transposed)
CUBLAS_GER(Cgeru, KERNA_COMPLEX64, transposed)
CUBLAS_GER(Cgerc, KERNA_COMPLEX64, adjoint)
CUBLAS_GER(Zgeru, KERNA_COMPLEX128, transposed)
CUBLAS_GER(Zgerc, KERNA_COMPLEX128, adjoint)

CUBLAS_ENTRY(cublasGemmEx,
             (GEMM_START, const void* a, int type_a, int lda, const void* b, int type_b, int ldb,
              const void* beta, void* c, int type_c, int ldc, int compute_type, int /*algorithm*/),
             gemm_mixed, compute_type, alpha, beta,
             {m,
              n,
              k,
              {a, dtype_named(type_a), lda, transa},
              {b, dtype_named(type_b), ldb, transb},
              {c, dtype_named(type_c), ldc}})
CUBLAS_ENTRY(cublasGemmBatchedEx,
             (GEMM_START, const void* a, int type_a, int lda, const void* b, int type_b, int ldb,
              const void* beta, void* c, int type_c, int ldc, int batch, int compute_type,
              int /*algorithm*/),
             gemm_mixed, compute_type, alpha, beta,
             {m,
              n,
              k,
              {a, dtype_named(type_a), lda, transa},
              {b, dtype_named(type_b), ldb, transb},
              {c, dtype_named(type_c), ldc},
              batch,
              true})
CUBLAS_ENTRY(cublasGemmStridedBatchedEx,
             (GEMM_START, const void* a, int type_a, int lda, int64_t step_a, const void* b,
              int type_b, int ldb, int64_t step_b, const void* beta, void* c, int type_c, int ldc,
              int64_t step_c, int batch, int compute_type, int /*algorithm*/),
             gemm_mixed, compute_type, alpha, beta,
             {m,
              n,
              k,
              {a, dtype_named(type_a), lda, transa, step_a},
              {b, dtype_named(type_b), ldb, transb, step_b},
              {c, dtype_named(type_c), ldc, as_it_is, step_c},
              batch})

}  // namespace kerna::cudart::cublas
