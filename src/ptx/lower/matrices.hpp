// The instructions of tensor cores.
#pragma once

#include "ptx/lower/instructions.hpp"

namespace kerna::ptx {

// wmma.load and wmma.store; wmma.mma and mma; ldmatrix, stmatrix and movmatrix.
Handler transfer_fragment, multiply_fragments, move_matrices;

}  // namespace kerna::ptx
