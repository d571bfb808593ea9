// Products by cuBLAS or CLBlast. Operands that these can describe are used in place, and the rest
// go through a copy.
#include <optional>

#include "core/copy/copy.hpp"
#include "ops/blas/pieces.hpp"
#include "ops/blas/product.hpp"
#include "ops/kernel.hpp"

namespace kerna::blas {
namespace {

using backend::BlasCall;
using backend::BlasOperand;

// How BLAS would name the matrices, if it can. It conjugates only those that it transposes.
std::optional<BlasOperand> described(const Operand& operand) {
  const Array& array = operand.array;
  if (operand.stride(0) < 0 ||
      array.span().last / array.element().bytes > array.device().description().max_blas_elements) {
    return std::nullopt;
  }
  for (const bool is_transposed : {false, true}) {
    const uint32_t inner = is_transposed ? 2 : 1, outer = 3 - inner;
    const int64_t leading =
        operand.extent(outer) == 1 ? operand.extent(inner) : operand.stride(outer);
    if ((operand.extent(inner) == 1 || operand.stride(inner) == 1) &&
        leading >= operand.extent(inner) && (is_transposed || !operand.is_conjugated)) {
      return BlasOperand{array.place(),     array.span(),  leading,
                         operand.stride(0), is_transposed, operand.is_conjugated};
    }
  }
  return std::nullopt;
}

// A matrix that the whole batch shares is copied once.
Operand describable(const Operand& operand, Stream& stream) {
  if (described(operand)) return operand;
  const Array& array = operand.array;
  const Array distinct =
      array.view(slice(array.layout(), 0, 0, operand.stride(0) == 0 ? 1 : operand.extent(0), 1));
  const Array dense =
      copied(distinct, Layout::dense(array.element(), distinct.shape(), KERNA_ROW_MAJOR), stream);
  return {dense.view(broadcast(dense.layout(), array.shape())), operand.is_conjugated};
}

// Scratch memory comes from the pool, so it counts toward the limit, and a graph keeps its own.
// Where there is too little, smaller pieces need less.
void submit_in_pieces(const BlasCall& call, const Array& a, const Array& b, const Array& c,
                      Stream& stream) {
  constexpr uint64_t max_scratch_bytes = 256 << 20;
  BlasPieces pieces;
  std::optional<Array> scratch;
  for (uint64_t allowed = max_scratch_bytes; !scratch; allowed = pieces.scratch_bytes / 2) {
    pieces = cut_into_pieces(call, stream.timeline()->queue(), allowed);
    if (pieces.scratch_bytes == 0) break;
    try {
      scratch.emplace(ops::scratch(c, KERNA_UINT8, pieces.scratch_bytes, stream));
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

bool is_column_major(const Operand& result) {
  const std::optional<BlasOperand> form = described(result);
  return form && !form->is_transposed;
}

}  // namespace

bool multiply_by_library(const Product& given, Stream& stream) {
  Device& device = stream.device();
  BlasCall call{given.dtype(), given.batch(), given.m(), given.n(), given.k()};
  if (!device.native().has_library_for(call)) return false;
  device.making_room_for([&] { device.native().open_library_for(call); });

  // BLAS writes column-major results; a row-major one is the transposed product. A vector is best
  // on the right.
  const bool is_turned = given.n() != 1 && (given.m() == 1 || !is_column_major(given.c));
  const Product product = is_turned ? given.transposed() : given;
  const Operand a = describable(product.a, stream), b = describable(product.b, stream);
  const bool is_in_place = is_column_major(product.c);
  const Array& result = product.c.array;
  const auto new_result = [&] {
    const int64_t shape[] = {product.batch(), product.n(), product.m()};
    const Layout rows = Layout::dense(result.element(), shape, KERNA_ROW_MAJOR);
    return Operand{result.scratch(rows, stream)}.transposed();
  };
  const Operand c = is_in_place ? product.c : new_result();
  if (!product.beta.is_zero) {
    if (!is_in_place) copy(c.array, result, stream);
  } else if (device.description().blas_reads_result) {
    fill_zeros(c.array, stream);
  }

  call.m = product.m();
  call.n = product.n();
  call.alpha = std::to_array(product.alpha.bits);
  call.beta = std::to_array(product.beta.bits);
  call.a = described(a).value();
  call.b = described(b).value();
  call.c = described(c).value();
  submit_in_pieces(call, a.array, b.array, c.array, stream);
  if (!is_in_place) copy(result, c.array, stream);
  return true;
}

}  // namespace kerna::blas
