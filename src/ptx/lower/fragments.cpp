#include "ptx/lower/fragments.hpp"

#include <algorithm>
#include <cstdio>

namespace kerna::ptx {
namespace {

struct ElementName {
  std::string_view modifier;
  uint32_t bits;
};

// In the order of Element.
constexpr ElementName element_names[] = {{".f16", 16}, {".bf16", 16}, {".tf32", 32}, {".e4m3", 8},
                                         {".e5m2", 8}, {".f32", 32},  {".f64", 64},  {".s32", 32},
                                         {".s8", 8},   {".u8", 8},    {".s4", 4},    {".u4", 4},
                                         {".b1", 1}};

}  // namespace

Shape shape_of(const Lowering& lowering) {
  for (const std::string_view modifier : lowering.instruction().modifiers) {
    Shape shape{};
    const std::string word(modifier);
    if (std::sscanf(word.c_str(), ".m%un%uk%u", &shape.m, &shape.n, &shape.k) == 3) return shape;
  }
  lowering.refuse("it lacks a shape");
}

std::vector<Element> elements_of(const Lowering& lowering) {
  std::vector<Element> elements;
  for (const std::string_view modifier : lowering.instruction().modifiers) {
    const auto* found = std::ranges::find(element_names, modifier, &ElementName::modifier);
    if (found != std::end(element_names))
      elements.push_back(static_cast<Element>(found - element_names));
  }
  if (elements.empty()) lowering.refuse("it lacks a type");
  return elements;
}

uint32_t bits_in(Element element) { return element_names[element].bits; }

Fragment::Fragment(const Lowering& lowering, char matrix, Element element)
    : bits(bits_in(element)) {
  const auto [m, n, k] = shape_of(lowering);
  const bool is_sum = matrix > 'b';
  const bool is_transposed = n == 32;
  elements_per_lane = is_sum ? 2 : elements_per_register();
  rows = matrix == 'b' ? k : m;
  columns = matrix == 'a' ? k : n;
  has_rows_as_lines = is_sum ? !is_transposed : matrix == 'a';
  const uint32_t lines = has_rows_as_lines ? rows : columns;
  const uint32_t length = has_rows_as_lines ? columns : rows;
  const uint32_t width = 4 * elements_per_lane;
  if ((is_sum && bits < 16) || length % width != 0 || length > 4 * width) {
    lowering.refuse("its type does not suit its shape");
  }
  // The hardware's first factor and sum have 16 lines, and its second factor 8.
  const bool is_second = matrix == (is_transposed ? 'a' : 'b');
  const uint32_t band = is_second ? 8 : std::min(lines, 16U);
  for (uint32_t first = 0; first < lines; first += band) {
    for (uint32_t position = 0; position < length; position += width) {
      for (uint32_t line = first; line < first + band; line += 8) tiles.push_back({line, position});
    }
  }
  if (lowering.instruction().opcode == "wmma" && element == ELEMENT_F16 && !is_sum) {
    copies = std::max(8 / register_count(), 1U);
  }
}

}  // namespace kerna::ptx
