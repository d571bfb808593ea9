#include "ops/blas/pieces.hpp"

#include <algorithm>
#include <bit>

#include "support/dtype.hpp"

namespace kerna::blas {
namespace {

// Cuts fall on multiples of this, which libraries' tiles divide, so that few pieces are padded.
constexpr int64_t tile_multiple = 128;

struct Range {
  int64_t first;
  int64_t count;
};

backend::BlasOperand submatrix(backend::BlasOperand matrix, Range rows, Range columns,
                               kerna_dtype dtype) {
  if (matrix.is_transposed) std::swap(rows, columns);
  const auto bytes_to = [&](int64_t row, int64_t column) {
    return static_cast<uint64_t>(row + column * matrix.stride) * traits(dtype).bytes;
  };
  matrix.place.offset += bytes_to(rows.first, columns.first);
  matrix.span = {matrix.place.offset,
                 matrix.place.offset + bytes_to(rows.count, columns.count - 1)};
  return matrix;
}

backend::BlasCall part_of_product(backend::BlasCall call, Range m, Range n, Range k) {
  call.a = submatrix(call.a, m, k, call.dtype);
  call.b = submatrix(call.b, k, n, call.dtype);
  call.c = submatrix(call.c, m, n, call.dtype);
  call.m = m.count;
  call.n = n.count;
  call.k = k.count;
  if (k.first != 0) {  // It adds to the part before. Only real products take scratch.
    call.beta = {call.dtype == KERNA_FLOAT32 ? std::bit_cast<uint32_t>(1.0F)
                                             : std::bit_cast<uint64_t>(1.0)};
  }
  return call;
}

void add_pieces(const backend::BlasCall& call, backend::Queue& queue, uint64_t allowed,
                BlasPieces& pieces) {
  const uint64_t scratch_bytes = queue.prepare_library_call(call);
  std::array sides{Range{0, call.m}, Range{0, call.n}, Range{0, call.k}};
  Range& longest = *std::ranges::max_element(sides, {}, &Range::count);
  const int64_t length = longest.count;
  if (scratch_bytes <= allowed || length <= tile_multiple) {
    pieces.calls.push_back(call);
    pieces.scratch_bytes = std::max(pieces.scratch_bytes, scratch_bytes);
    return;
  }
  const int64_t cut = (length / 2 + tile_multiple - 1) / tile_multiple * tile_multiple;
  for (const Range half : {Range{0, cut}, Range{cut, length - cut}}) {
    longest = half;
    add_pieces(part_of_product(call, sides[0], sides[1], sides[2]), queue, allowed, pieces);
  }
}

}  // namespace

BlasPieces cut_into_pieces(const backend::BlasCall& call, backend::Queue& queue,
                           uint64_t allowed_scratch_bytes) {
  BlasPieces pieces;
  add_pieces(call, queue, allowed_scratch_bytes, pieces);
  return pieces;
}

}  // namespace kerna::blas
