// How a warp's registers hold a matrix, as on compute capability 8.0 and 9.0.
//
// A fragment is made of tiles. A tile has 8 lines, and each is held by 4 neighbouring lanes. In a
// factor, a line runs along k, and a tile is one register. In a sum, each lane has 2 elements of a
// line of 8. The lines of the first factor and of the sums are rows, and those of the second are
// columns. wmma computes its shape of 8 by 32 as the transpose, so there the factors change places.
#pragma once

#include <vector>

#include "ptx/lower/lowering.hpp"

namespace kerna::ptx {

struct Shape {
  uint32_t m, n, k;
};

// The instruction's.
Shape shape_of(const Lowering& lowering);
std::vector<Element> elements_of(const Lowering& lowering);

uint32_t bits_in(Element element);

struct Fragment {
  struct Tile {
    uint32_t line;      // its first
    uint32_t position;  // along those lines
  };

  // `matrix` is 'a', 'b', 'c' or 'd'.
  Fragment(const Lowering& lowering, char matrix, Element element);

  Type register_type() const { return {Type::Kind::bits, std::max(bits, 32U)}; }
  uint32_t elements_per_register() const { return register_type().bits / bits; }
  uint32_t registers_per_tile() const { return elements_per_lane / elements_per_register(); }
  uint32_t register_count() const {
    return static_cast<uint32_t>(tiles.size()) * registers_per_tile();
  }

  uint32_t bits;               // of an element
  uint32_t elements_per_lane;  // of a tile
  uint32_t rows, columns;
  bool has_rows_as_lines;
  std::vector<Tile> tiles;  // in the order of their registers
  uint32_t copies = 1;      // of all those, since wmma's factors of halves always have 8 registers
};

}  // namespace kerna::ptx
