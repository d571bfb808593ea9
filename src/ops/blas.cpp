#include "ops/blas.hpp"

#include <algorithm>
#include <optional>

#include "core/copy/copy.hpp"
#include "ops/blas_pieces.hpp"
#include "support/error.hpp"

namespace kerna::blas {
namespace {

using backend::BlasCall;
using backend::BlasOperand;
using Routine = BlasCall::Routine;

void check_operands(const char* routine, const Array& a, const Array& b, const Array& result) {
  Device& device = result.device();
  for (const Array* array : {&a, &b, &result}) {
    require_device(array->device(), device, "an operand");
    const kerna_dtype dtype = array->element().dtype;
    if (dtype != KERNA_FLOAT32 && dtype != KERNA_FLOAT64) {
      fail(KERNA_ERROR_TYPE, "{} takes float32 or float64, but got {}.", routine,
           array->describe());
    }
    if (dtype != a.element().dtype) {
      fail(KERNA_ERROR_TYPE, "{} takes arrays of one type, but got {} and {}.", routine,
           a.element().name(), array->element().name());
    }
    if (array->layout().count() > device.description().max_blas_elements) {
      fail(KERNA_ERROR_UNSUPPORTED, "{} on {} takes up to {} elements, but got {}.", routine,
           device.info().id, device.description().max_blas_elements, array->describe());
    }
  }
  if (a.element().dtype == KERNA_FLOAT64 && !device.info().has_float64) {
    fail(KERNA_ERROR_UNSUPPORTED, "{}: {} has no float64.", routine, device.info().id);
  }
  result.require_writable();
}

void check_result_shape(const char* routine, const Array& a, const Array& b, const Array& result,
                        Shape expected) {
  if (std::ranges::equal(result.shape(), expected)) return;
  fail(KERNA_ERROR_VALUE, "{} of shapes {} and {} gives {}, but the result has shape {}.", routine,
       describe(a.shape()), describe(b.shape()), describe(expected), describe(result.shape()));
}

[[noreturn]] void refuse_shapes(const char* routine, const Array& a, const Array& b,
                                const char* wanted) {
  fail(KERNA_ERROR_VALUE, "{} takes shapes {}, but got {} and {}.", routine, wanted,
       describe(a.shape()), describe(b.shape()));
}

Layout column_major(const Array& array) {
  return Layout::dense(array.element(), array.shape(), KERNA_COLUMN_MAJOR);
}

Array transposed(const Array& array) { return array.view(transpose(array.layout(), nullptr)); }

Array flattened(const Array& array, kerna_order order) {
  constexpr int64_t all = -1;
  return array.view(reshape(array.layout(), {&all, 1}, order));
}

// How BLAS would name a vector or matrix, if it can.
std::optional<BlasOperand> as_operand(const Array& array) {
  const Layout& layout = array.layout();
  const auto item = static_cast<int64_t>(layout.element.bytes);
  if (array.position() % layout.element.bytes != 0 ||
      array.span().last / layout.element.bytes > array.device().description().max_blas_elements) {
    return std::nullopt;
  }
  // An axis's stride in elements, if that is at least `least`.
  const auto stride = [&](uint32_t axis, int64_t least) -> std::optional<int64_t> {
    if (layout.extents[axis] == 1) return least;
    const int64_t bytes = layout.strides[axis];
    if (bytes % item != 0 || bytes / item < least) return std::nullopt;
    return bytes / item;
  };
  if (layout.ndim == 1) {
    if (const auto step = stride(0, 1)) return BlasOperand{array.place(), array.span(), *step};
    return std::nullopt;
  }
  for (const uint32_t inner : {0U, 1U}) {
    const auto leading = stride(1 - inner, layout.extents[inner]);
    if (stride(inner, 1) == 1 && leading) {
      return BlasOperand{array.place(), array.span(), *leading, inner == 1};
    }
  }
  return std::nullopt;
}

// An operand that BLAS can read. With nothing to sum over it is one row or column of zeros, since
// the libraries disagree on whether an empty product still scales the result.
Array readable(const Array& array, Stream& stream) {
  if (!array.is_empty())
    return as_operand(array) ? array : copied(array, column_major(array), stream);
  auto extents = array.layout().extents;
  std::ranges::replace(extents, 0, 1);
  Array zeros = array.scratch(
      Layout::dense(array.element(), {extents.data(), array.shape().size()}, KERNA_COLUMN_MAJOR),
      stream);
  fill_zeros(zeros, stream);
  return zeros;
}

// Scratch memory comes from the pool, so it counts toward the limit, and a graph keeps its own.
// Where there is too little, smaller pieces need less.
void submit_in_pieces(const BlasCall& call, const Array& a, const Array& b, const Array& c,
                      Stream& stream) {
  constexpr uint64_t max_scratch_bytes = 256 << 20;
  const uint64_t item = c.element().bytes;
  BlasPieces pieces;
  std::optional<Array> scratch;
  for (uint64_t allowed = max_scratch_bytes; !scratch; allowed = pieces.scratch_bytes / 2) {
    pieces = cut_into_pieces(call, stream.timeline()->queue(), allowed);
    if (pieces.scratch_bytes == 0) break;
    const auto count = static_cast<int64_t>((pieces.scratch_bytes + item - 1) / item);
    try {
      scratch.emplace(c.scratch(Layout::dense(c.element(), {&count, 1}, KERNA_ROW_MAJOR), stream));
    } catch (const Error& error) {
      if (error.status() != KERNA_ERROR_OUT_OF_MEMORY || pieces.scratch_bytes > allowed) throw;
    }
  }
  for (BlasCall& piece : pieces.calls) {
    if (scratch) piece.scratch = &scratch->memory();
    // Without scratch, the last access only repeats the one before.
    stream.submit(
        {a.access(false), b.access(false), c.access(true), (scratch ? *scratch : c).access(true)},
        backend::LibraryCall(piece));
  }
}

// CLBlast's loop over a vector counts in int, and may step a whole length past the end.
bool is_too_long(const Array& vector) {
  return vector.layout().count() > vector.device().description().max_blas_elements / 2 + 1;
}

std::array<Array, 2> halves(const Array& vector) {
  const int64_t count = vector.shape()[0];
  return {vector.view(slice(vector.layout(), 0, 0, count / 2, 1)),
          vector.view(slice(vector.layout(), 0, count / 2, count - count / 2, 1))};
}

void run(BlasCall call, const Array& left, const Array& right, const Array& result,
         Stream& stream) {
  if (result.is_empty()) return;
  Device& device = result.device();
  device.making_room_for([&] { device.native().open_library_for(call); });
  const Array a = readable(left, stream);
  const Array b = call.routine == Routine::axpy ? a : readable(right, stream);

  const auto direct = as_operand(result);
  const bool is_in_place =
      direct && !direct->is_transposed && !result.may_overlap(a) && !result.may_overlap(b);
  const Array c = is_in_place ? result : result.scratch(column_major(result), stream);
  if (call.beta != 0) {
    if (!is_in_place) copy(c, result, stream);
  } else if (device.description().blas_reads_result) {
    fill_zeros(c, stream);
  }

  call.dtype = result.element().dtype;
  call.k = std::max<int64_t>(call.k, 1);
  call.a = as_operand(a).value();
  call.b = as_operand(b).value();
  call.c = as_operand(c).value();
  submit_in_pieces(call, a, b, c, stream);
  if (!is_in_place) copy(result, c, stream);
}

void add_vector(double alpha, const Array& x, const Array& y, Stream& stream) {
  if (!is_too_long(y))
    return run({Routine::axpy, {}, y.shape()[0], 1, 1, alpha, 1}, x, x, y, stream);
  const Array source = x.may_overlap(y) ? copied(x, column_major(x), stream) : x;
  for (const size_t half : {0U, 1U})
    add_vector(alpha, halves(source)[half], halves(y)[half], stream);
}

}  // namespace

void matmul(double alpha, const Array& a, const Array& b, double beta, const Array& c,
            Stream& stream) {
  check_operands("matmul", a, b, c);
  if (a.shape().size() != 2 || b.shape().size() != 2 || a.shape()[1] != b.shape()[0]) {
    refuse_shapes("matmul", a, b, "(m, k) and (k, n)");
  }
  const int64_t m = a.shape()[0];
  const int64_t k = a.shape()[1];
  const int64_t n = b.shape()[1];
  check_result_shape("matmul", a, b, c, std::array{m, n});
  // BLAS writes column-major results; a row-major one is the transposed product.
  if (c.layout().order() == KERNA_COLUMN_MAJOR) {
    run({Routine::gemm, {}, m, n, k, alpha, beta}, a, b, c, stream);
  } else {
    run({Routine::gemm, {}, n, m, k, alpha, beta}, transposed(b), transposed(a), transposed(c),
        stream);
  }
}

void gemv(double alpha, const Array& a, const Array& x, double beta, const Array& y,
          Stream& stream) {
  check_operands("gemv", a, x, y);
  if (a.shape().size() != 2 || x.shape().size() != 1 || a.shape()[1] != x.shape()[0]) {
    refuse_shapes("gemv", a, x, "(m, k) and (k,)");
  }
  check_result_shape("gemv", a, x, y, a.shape().first(1));
  run({Routine::gemv, {}, a.shape()[0], 1, a.shape()[1], alpha, beta}, a, x, y, stream);
}

void dot(const Array& x, const Array& y, const Array& result, Stream& stream) {
  check_operands("dot", x, y, result);
  if (x.shape().size() != 1 || !std::ranges::equal(x.shape(), y.shape())) {
    refuse_shapes("dot", x, y, "(n,) and (n,)");
  }
  if (result.layout().count() != 1) check_result_shape("dot", x, y, result, {});
  const Array sum = flattened(result, KERNA_ROW_MAJOR);
  if (!is_too_long(x)) return run({Routine::dot, {}, 1, 1, x.shape()[0], 1, 0}, x, y, sum, stream);
  const Array rest = sum.scratch(column_major(sum), stream);
  dot(halves(x)[1], halves(y)[1], rest, stream);
  dot(halves(x)[0], halves(y)[0], sum, stream);
  add_vector(1, rest, sum, stream);
}

void axpy(double alpha, const Array& x, const Array& y, Stream& stream) {
  check_operands("axpy", x, y, y);
  if (!std::ranges::equal(x.shape(), y.shape())) refuse_shapes("axpy", x, y, "that are equal");
  if (y.shape().size() == 1) return add_vector(alpha, x, y, stream);

  const kerna_order order = y.layout().order();
  const auto as_vector = [&](const Array& array) {
    const bool is_ready = array.is_contiguous() && array.layout().order() == order;
    return is_ready ? array
                    : copied(array, Layout::dense(array.element(), array.shape(), order), stream);
  };
  const Array source = flattened(as_vector(x), order);
  const Array sum = as_vector(y);
  add_vector(alpha, source, flattened(sum, order), stream);
  if (!y.is_contiguous()) copy(y, sum, stream);
}

}  // namespace kerna::blas
