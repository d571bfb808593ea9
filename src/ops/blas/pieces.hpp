// Cuts a matrix product into products that its library can take.
//
// CLBlast pads a product's three matrices into one scratch buffer, which for a tall, thin matrix is
// many times their size, and which it indexes with int. So a product is halved along its longest
// side until the scratch is small enough.
#pragma once

#include <vector>

#include "core/backend.hpp"

namespace kerna::blas {

struct BlasPieces {
  std::vector<backend::BlasCall> calls;  // to be run in this order
  uint64_t scratch_bytes = 0;            // the most that one of them needs
};

// The pieces need more than `allowed_scratch_bytes` only if no smaller ones would help.
BlasPieces cut_into_pieces(const backend::BlasCall& call, backend::Queue& queue,
                           uint64_t allowed_scratch_bytes);

}  // namespace kerna::blas
