// Each lane loads and stores its own part of a matrix, as ordinary steps. What mixes the lanes'
// registers is a MatrixExchange, which emulator/runtime/matrices.cl does once for the whole warp.
#include "ptx/lower/matrices.hpp"

#include <algorithm>
#include <map>

#include "ptx/lower/fragments.hpp"

namespace kerna::ptx {
namespace {

using Registers = std::vector<Register>;

// An exchange works on whole registers, so any other operand is first copied to one.
Registers sources(Lowering& lowering, size_t operand, size_t count, Type type) {
  Registers all;
  for (const Operand& part : lowering.parts(lowering.operand(operand), count)) {
    const std::string bits = lowering.read_bits(part, type);
    const Registers& reads = lowering.step().reads;
    if (!reads.empty() && bits == name_of(reads[0]) &&
        lowering.flow().register_bits[reads[0]] == type.bits) {
      all.push_back(reads[0]);
    } else {
      all.push_back(lowering.add_register(type.bits));
      lowering.emit("{} = {};", lowering.write_register(all.back()), bits);
    }
    lowering.end_step();
  }
  return all;
}

Registers results(Lowering& lowering, size_t count, Type type) {
  Registers all;
  for (const Operand& part : lowering.parts(lowering.operand(0), count)) {
    const Result id = lowering.result(part, type);
    if (id && lowering.flow().register_bits[*id] != type.bits) {
      lowering.refuse(text("the register {} is of the wrong size", part.text));
    }
    all.push_back(id ? *id : lowering.add_register(type.bits));
  }
  lowering.step().writes.clear();
  return all;
}

void exchange(Lowering& lowering, const MatrixOperation& operation,
              std::initializer_list<const Registers*> reads, const Registers& writes) {
  Step& step = lowering.step();
  step.operation = MatrixExchange{std::make_shared<MatrixOperation>(operation)};
  for (const Registers* part : reads)
    step.reads.insert(step.reads.end(), part->begin(), part->end());
  step.writes = writes;
  lowering.wait(WAIT_WARP, EXCHANGE_MATRIX);
}

// A new register that holds an operand's address, plus a distance that `distance` reads.
Register offset_address(Lowering& lowering, size_t operand, Space space, const auto& distance) {
  const Address start = lowering.address(lowering.operand(operand), space, 0);
  const Register id = lowering.add_register(64);
  lowering.emit("{} = {} + {};", lowering.write_register(id), start.code, distance());
  Step& step = lowering.step();
  step.is_cheap = true;
  step.provenance_rule = {ProvenanceRule::Kind::offsets, {}, start.origin};
  if (start.base()) step.provenance_rule.parents.push_back(*start.base());
  lowering.end_step();
  return id;
}

// A name stands for an address in its own space, even where the instruction names none.
Space space_at(Lowering& lowering, size_t operand) {
  const Space space = lowering.address(lowering.operand(operand), space_of(lowering), 0).space;
  lowering.step() = {};
  return space;
}

Address address_from(Lowering& lowering, Space space, Register base, uint64_t offset) {
  const std::string name = lowering.read_register(base);
  return {space,
          offset == 0 ? name : text("({} + {})", name, offset),
          {Term::Kind::held, base, 64, offset}};
}

void load_words(Lowering& lowering, Address address, Type type, const Registers& into) {
  add_access(lowering, std::move(address), into.size() * type.bytes(), TOUCH_READ);
  lowering.step().operation = Load{type, {into.begin(), into.end()}};
  lowering.step().writes = into;
  lowering.end_step();
}

void store_words(Lowering& lowering, Address address, Type type, std::vector<Expression> values) {
  add_access(lowering, std::move(address), values.size() * type.bytes(), TOUCH_WRITE);
  lowering.step().operation = Store{type, std::move(values)};
  lowering.end_step();
}

// Where a lane finds its elements of a matrix in memory.
class MatrixInMemory {
 public:
  MatrixInMemory(Lowering& lowering, const Fragment& fragment, size_t operand)
      : lowering_(lowering),
        fragment_(fragment),
        space_(space_at(lowering, operand)),
        has_whole_lines_(lowering.has(".row") == fragment.has_rows_as_lines) {
    if (!has_whole_lines_ && fragment.bits < 8)
      lowering.refuse("its type does not suit its layout");
    const std::string line = "LANE / 4";
    const std::string position = text("LANE % 4 * {}", fragment.elements_per_lane);
    // All addresses come first, since a load may overwrite the registers that they come from.
    for (uint32_t index = 0; index < fragment.register_count(); ++index) {
      for (uint32_t piece = 0; piece < pieces(); ++piece) {
        const uint32_t slow = locate(index, piece).first;
        if (starts_.contains(slow)) continue;
        starts_[slow] = offset_address(lowering, operand, space_of(lowering), [&] {
          const std::string stride =
              lowering.operand_count() == 3
                  ? lowering.read(2, u32)
                  : std::to_string(lowering.has(".row") ? fragment.columns : fragment.rows);
          return text("((ulong)({} + {}) * {} + {}) * {} / 8", has_whole_lines_ ? line : position,
                      slow, stride, has_whole_lines_ ? position : line, fragment.bits);
        });
      }
    }
  }

  // A register takes this many accesses, of this type.
  uint32_t pieces() const { return has_whole_lines_ ? 1 : fragment_.elements_per_register(); }
  Type piece_type() const { return {Type::Kind::bits, fragment_.register_type().bits / pieces()}; }

  Address address(uint32_t index, uint32_t piece) const {
    const auto [slow, fast] = locate(index, piece);
    return address_from(lowering_, space_, starts_.at(slow), fast * fragment_.bits / 8);
  }

 private:
  // For lane 0: how many strides, and then how many elements.
  std::pair<uint32_t, uint32_t> locate(uint32_t index, uint32_t piece) const {
    const auto [line, first] = fragment_.tiles[index / fragment_.registers_per_tile()];
    const uint32_t position = first + index % fragment_.registers_per_tile() + piece;
    return has_whole_lines_ ? std::pair(line, position) : std::pair(position, line);
  }

  Lowering& lowering_;
  const Fragment& fragment_;
  const Space space_;
  const bool has_whole_lines_;
  std::map<uint32_t, Register> starts_;
};

void load_fragment(Lowering& lowering, const Fragment& fragment) {
  const uint32_t count = fragment.register_count();
  const Registers all = results(lowering, count * fragment.copies, fragment.register_type());
  const MatrixInMemory matrix(lowering, fragment, 1);
  const Type type = matrix.piece_type();
  for (uint32_t index = 0; index < count; ++index) {
    Registers pieces;
    for (uint32_t piece = 0; piece < matrix.pieces(); ++piece) {
      pieces.push_back(matrix.pieces() == 1 ? all[index] : lowering.add_register(32));
      load_words(lowering, matrix.address(index, piece), type, {pieces.back()});
    }
    for (size_t copy = index; copy < all.size(); copy += count) {
      if (all[copy] == pieces[0]) continue;
      std::vector<std::string> terms;
      for (const Register piece : pieces)
        terms.push_back(text("{} << {}", lowering.read_register(piece), terms.size() * type.bits));
      lowering.emit("{} = {};", lowering.write_register(all[copy]), join(terms, " | "));
      lowering.step().is_cheap = true;
      lowering.end_step();
    }
  }
}

void store_fragment(Lowering& lowering, const Fragment& fragment) {
  const Registers all = sources(lowering, 1, fragment.register_count(), fragment.register_type());
  const MatrixInMemory matrix(lowering, fragment, 0);
  const Type type = matrix.piece_type();
  for (uint32_t index = 0; index < all.size(); ++index) {
    for (uint32_t piece = 0; piece < matrix.pieces(); ++piece) {
      store_words(lowering, matrix.address(index, piece), type,
                  {text("{} >> {}", lowering.read_register(all[index]), piece * type.bits)});
    }
  }
}

MatrixMode mode_of(const Lowering& lowering) {
  constexpr std::pair<std::string_view, MatrixMode> modes[] = {{".rz", MODE_TO_ZERO},
                                                               {".rm", MODE_DOWN},
                                                               {".rp", MODE_UP},
                                                               {".satfinite", MODE_SATURATE},
                                                               {".xor", MODE_XOR}};
  for (const auto& [modifier, mode] : modes) {
    if (lowering.has(modifier)) return mode;
  }
  return MODE_PLAIN;
}

// The types of an operation, if they go together.
MatrixOperation product_of(const Lowering& lowering) {
  std::vector<Element> types = elements_of(lowering);
  if (types.size() == 2) types.insert(types.begin() + 1, 2, ELEMENT_F16);
  if (types.size() != 4) lowering.refuse("it should have 4 types");
  const Element d = types[0], a = types[1], b = types[2], c = types[3];
  const auto is_float_sum = [](Element sum) { return sum == ELEMENT_F16 || sum == ELEMENT_F32; };
  const MatrixMode mode = mode_of(lowering);
  const bool is_known =
      a < ELEMENT_F32 ? b < ELEMENT_F32 && is_float_sum(c) && is_float_sum(d) && mode == MODE_PLAIN
      : a == ELEMENT_F64 ? c == a && d == a && mode <= MODE_UP
                         : std::min(a, b) > ELEMENT_S32 && c == ELEMENT_S32 && d == c;
  if (!is_known || bits_in(a) != bits_in(b) || (bits_in(a) > 8 && a != b)) {
    lowering.refuse("this form of the instruction is not supported");
  }
  return {.kind = MATRIX_PRODUCT, .a = a, .b = b, .c = c, .d = d, .mode = mode};
}

// Volta's mma, in which each of four sets of 8 lanes has a product of its own.
void multiply_in_quads(Lowering& lowering, MatrixOperation operation) {
  const Registers a = sources(lowering, 1, 2, u32), b = sources(lowering, 2, 2, u32);
  const Registers c = sources(lowering, 3, bits_in(static_cast<Element>(operation.c)) / 4, u32);
  const Registers d = results(lowering, bits_in(static_cast<Element>(operation.d)) / 4, u32);
  std::ranges::copy(a, operation.tiles[0].a);
  std::ranges::copy(b, operation.tiles[0].b);
  for (size_t i = 0; i < c.size(); ++i) operation.tiles[i / 2].c[i % 2] = c[i];
  for (size_t i = 0; i < d.size(); ++i) operation.tiles[i / 2].d[i % 2] = d[i];
  operation.kind = MATRIX_QUAD_PRODUCTS;
  operation.mode = 0;
  for (const std::string_view modifier : lowering.instruction().modifiers) {
    if (modifier == ".row" || modifier == ".col")
      operation.mode = 2 * operation.mode + (modifier == ".col" ? 1 : 0);
  }
  exchange(lowering, operation, {&a, &b, &c}, d);
}

// Lists the factor's registers for those lines, in the order of k.
uint list_factor(const Fragment& fragment, const Registers& all, uint32_t line, uint* listed) {
  uint count = 0;
  for (size_t i = 0; i < fragment.tiles.size(); ++i) {
    if (fragment.tiles[i].line == line) listed[count++] = all[i];
  }
  return count;
}

}  // namespace

// wmma.load d, [a], stride and wmma.store [a], d, stride. The lanes meet before and after.
void transfer_fragment(Lowering& lowering, const Row&) {
  if (lowering.operand_count() != 2) lowering.expect_operands(3);
  const char matrix = lowering.has(".a") ? 'a' : lowering.has(".b") ? 'b' : 'c';
  const Fragment fragment(lowering, matrix, elements_of(lowering)[0]);
  lowering.wait(WAIT_WARP);
  lowering.has(".load") ? load_fragment(lowering, fragment) : store_fragment(lowering, fragment);
  lowering.wait(WAIT_WARP);
}

// mma d, a, b, c
void multiply_fragments(Lowering& lowering, const Row&) {
  lowering.expect_operands(4);
  MatrixOperation operation = product_of(lowering);
  if (lowering.has(".m8n8k4") && operation.a == ELEMENT_F16)
    return multiply_in_quads(lowering, operation);
  const auto read = [&](char matrix, uint element) {
    Fragment fragment(lowering, matrix, static_cast<Element>(element));
    Registers all =
        sources(lowering, static_cast<size_t>(matrix - 'a') + 1,
                size_t{fragment.register_count()} * fragment.copies, fragment.register_type());
    all.resize(fragment.register_count());
    return std::pair(std::move(fragment), std::move(all));
  };
  auto first = read('a', operation.a), second = read('b', operation.b);
  const auto [addend, c] = read('c', operation.c);
  const Fragment sum(lowering, 'd', static_cast<Element>(operation.d));
  const Registers d = results(lowering, sum.register_count(), sum.register_type());
  if (!sum.has_rows_as_lines) {
    std::swap(first, second);
    std::swap(operation.a, operation.b);
  }
  for (const auto [line, position] : sum.tiles) {
    const size_t index = operation.tile_count++;
    MatrixTile& tile = operation.tiles[index];
    operation.depth = list_factor(first.first, first.second, line, tile.a);
    list_factor(second.first, second.second, position, tile.b);
    std::copy_n(&c[index * addend.registers_per_tile()], addend.registers_per_tile(), tile.c);
    std::copy_n(&d[index * sum.registers_per_tile()], sum.registers_per_tile(), tile.d);
  }
  const bool has_bytes = operation.a == ELEMENT_E4M3 || operation.a == ELEMENT_E5M2;
  const bool is_split = operation.a == ELEMENT_TF32 && lowering.has(".m16n16k8");
  operation.steps = has_bytes || is_split ? 2 : 1;
  if (operation.a < ELEMENT_F32 &&
      (has_bytes ? operation.depth != 2 || operation.c != ELEMENT_F32 || operation.d != ELEMENT_F32
                 : operation.depth > 2)) {
    lowering.refuse("its type does not suit its shape");
  }
  exchange(lowering, operation, {&first.second, &second.second, &c}, d);
}

// ldmatrix d, [a]; stmatrix [a], d; and movmatrix d, a. Of each matrix of 8 by 8 halves, each of 8
// lanes has the address of a row, and moves that whole.
void move_matrices(Lowering& lowering, const Row& row) {
  lowering.expect_operands(2);
  const uint count = lowering.has(".x4") ? 4 : lowering.has(".x2") ? 2 : 1;
  const auto move = [&](MatrixKind kind, const Registers& from, const Registers& to) {
    MatrixOperation operation{.kind = kind, .mode = lowering.has(".trans"), .depth = count};
    std::ranges::copy(from, operation.tiles[0].a);
    std::ranges::copy(to, operation.tiles[0].b);
    exchange(lowering, operation, {&from}, to);
  };
  if (row.form.starts_with("movmatrix")) {
    const Registers from = sources(lowering, 1, 1, u32);
    return move(MATRIX_TRANSPOSE, from, results(lowering, 1, u32));
  }
  const bool loads = row.form.starts_with("ldmatrix");
  Registers words(4);
  for (Register& word : words) word = lowering.add_register(32);
  if (loads) {
    lowering.wait(WAIT_WARP);
  } else {
    move(MATRIX_TO_ROWS, sources(lowering, 1, count, u32), words);
  }
  lowering.only_if(count == 4 ? "" : text("LANE < {}", 8 * count), [&] {
    const Address address =
        lowering.address(lowering.operand(loads ? 1 : 0), space_of(lowering), 16);
    if (loads) return load_words(lowering, address, u32, words);
    std::vector<Expression> values;
    for (const Register word : words) values.push_back(lowering.read_register(word));
    store_words(lowering, address, u32, std::move(values));
  });
  if (loads) return move(MATRIX_FROM_ROWS, words, results(lowering, count, u32));
  lowering.wait(WAIT_WARP);
}

}  // namespace kerna::ptx
