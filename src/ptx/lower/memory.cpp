// Loads, stores, atomics, fences and textures.
#include "ptx/lower/instructions.hpp"

namespace kerna::ptx {
namespace {

Space space_of(const Lowering& lowering) {
  for (const std::string_view modifier : lowering.instruction().modifiers) {
    if (modifier == ".global" || modifier == ".const") return Space::global;
    if (modifier == ".local") return Space::local;
    if (modifier.starts_with(".shared")) return Space::shared;
    if (modifier.starts_with(".param")) return Space::parameter;
  }
  return Space::generic;
}

uint32_t vector_size(const Lowering& lowering) {
  return lowering.has(".v2") ? 2 : lowering.has(".v4") ? 4 : lowering.has(".v8") ? 8 : 1;
}

// `variable` holds the address, in the code that follows.
void note_access(Lowering& lowering, const Address& address, std::string_view variable,
                 uint64_t bytes, Touch touch) {
  if (bytes > 32) lowering.refuse("an access has at most 32 bytes");
  Step& step = lowering.step();
  const bool is_checked = lowering.settings().checks != Checks::none && !address.is_fixed;
  step.accesses.push_back({address, touch, static_cast<uint32_t>(bytes),
                           is_checked ? lowering.place() : 0, step.code.size(), variable});
  step.provenance_rule.kind = ProvenanceRule::Kind::forgets;
}

// Opens a brace, within which `at` is the address.
Address begin_access(Lowering& lowering, const Operand& operand, uint64_t bytes, Touch touch) {
  Address address = lowering.address(operand, space_of(lowering), bytes);
  if (address.space == Space::parameter && touch != TOUCH_READ) {
    lowering.refuse("a kernel cannot write to its parameters");
  }
  lowering.emit("{{ const ulong at = {};", address.code);
  note_access(lowering, address, "at", bytes, touch);
  return address;
}

// Old code counts on a warp's lanes running in step, and says so only by "volatile".
bool is_in_step(const Lowering& lowering) {
  return lowering.has(".volatile") && space_of(lowering) <= Space::shared;
}

// Another thread may be watching, so the access happens as written, and all at once.
bool is_watched(const Lowering& lowering) {
  for (const char* modifier : {".volatile", ".relaxed", ".acquire", ".release", ".cv", ".cg"}) {
    if (lowering.has(modifier)) return true;
  }
  return false;
}

std::string vector_name(Type type, uint32_t count) {
  return unsigned_name(type.bits) + (count == 1 ? "" : std::to_string(count));
}

std::string element_at(Space space, Type type, uint32_t index) {
  return memory_at(space, unsigned_name(type.bits), text("at + {}", index * type.bytes()));
}

// The row's code, for the variables `old`, `b` and `c`.
std::string updated_bits(const Row& row, Type type, std::string_view flush) {
  std::string lanes[2];
  for (uint32_t lane = 0; lane < type.lanes; ++lane) {
    std::string value;
    for (size_t i = 0; i < row.code.size(); ++i) {
      if (row.code[i] != '$') {
        value += row.code[i];
        continue;
      }
      constexpr const char* names[] = {"old", "b", "c"};
      const std::string bits = text("({} >> {})", names[row.code[++i] - '1'], lane * type.bits);
      value += text("{}({})", flush, value_of(type.lane(), bits));
    }
    lanes[lane] = bits_of(type.lane(), text("{}({})", flush, value));
  }
  return type.lanes == 1 ? lanes[0] : text("PAIR16({}, {})", lanes[0], lanes[1]);
}

}  // namespace

void load(Lowering& lowering, const Row&) {
  lowering.expect_operands(lowering.has(".L2::cache_hint") ? 3 : 2);
  const Type type = lowering.type();
  const Type held = type.is_signed() ? type : type.as_bits();
  const uint32_t count = vector_size(lowering);
  const auto results = lowering.parts(lowering.operand(0), count);
  if (is_in_step(lowering)) lowering.keep_in_step();
  const Address address =
      begin_access(lowering, lowering.operand(1), count * type.bytes(), TOUCH_READ);
  Step& step = lowering.step();
  if (is_watched(lowering)) {
    const std::string name = vector_name(type, count);
    lowering.emit("const {} all = {};", name, memory_at(address.space, name, "at", true));
    for (uint32_t i = 0; i < count; ++i) {
      lowering.write(results[i], held, count == 1 ? "all" : text("all.s{}", i));
    }
    if (lowering.has(".acquire")) lowering.emit("FENCE;");
    step.is_serial = true;
    if (address.space <= Space::shared) {
      step.poll = lowering.has(".volatile") || lowering.has(".cg") ? Poll::perhaps : Poll::likely;
    }
  } else {
    for (uint32_t i = 0; i < count; ++i) {
      lowering.write(results[i], held, element_at(address.space, type, i));
    }
    step.is_cheap = address.space == Space::parameter && address.is_fixed;
  }
  lowering.emit("}}");
  if (address.space <= Space::global && !type.is_float() && count * type.bytes() >= 8) {
    lowering.flow().needs.loads_addresses = true;
  }
  if (is_in_step(lowering)) lowering.keep_in_step();
}

void store(Lowering& lowering, const Row&) {
  lowering.expect_operands(lowering.has(".L2::cache_hint") ? 3 : 2);
  const Type type = lowering.type();
  const uint32_t count = vector_size(lowering);
  if (is_in_step(lowering)) lowering.keep_in_step();
  const Address address =
      begin_access(lowering, lowering.operand(0), count * type.bytes(), TOUCH_WRITE);
  std::vector<std::string> values;
  for (const Operand& source : lowering.parts(lowering.operand(1), count)) {
    values.push_back(bits_of(type.as_bits(), lowering.read_bits(source, type)));
  }
  if (is_watched(lowering)) {
    const std::string name = vector_name(type, count);
    if (lowering.has(".release")) lowering.emit("FENCE;");
    lowering.emit("{} = ({})({});", memory_at(address.space, name, "at", true), name, join(values));
    lowering.step().is_serial = true;
  } else {
    for (uint32_t i = 0; i < count; ++i) {
      lowering.emit("{} = {};", element_at(address.space, type, i), values[i]);
    }
  }
  lowering.emit("}}");
  if (is_in_step(lowering)) lowering.keep_in_step();
}

// atom d, [a], b, c and red [a], b
void update_atomically(Lowering& lowering, const Row& row) {
  const size_t first = lowering.instruction().opcode == "atom" ? 1 : 0;
  const bool is_swap = lowering.has(".cas");
  lowering.expect_operands(first + 2 + (is_swap || lowering.has(".L2::cache_hint") ? 1 : 0));
  const Type type = row.operands == "T" ? lowering.type().as_bits() : lowering.type();
  const uint32_t bits = 8 * type.bytes();
  const uint32_t count = vector_size(lowering);  // Each element is updated on its own.
  const char* name = unsigned_name(bits);
  lowering.refuse_if_grid_waits();
  const Space space =
      begin_access(lowering, lowering.operand(first), count * type.bytes(), TOUCH_UPDATE).space;
  if (space > Space::shared) lowering.refuse("atomics are for global and shared memory");
  const auto sources = lowering.parts(lowering.operand(first + 1), count);
  for (uint32_t i = 0; i < count; ++i) {
    lowering.emit("const {} b{} = {};", name, i, lowering.read_bits(sources[i], type));
  }
  lowering.emit("{} old, b, c = {};", name,
                is_swap ? lowering.read_bits(lowering.operand(first + 2), type) : "0");

  // A GPU's atomic sum of float32 flushes subnormal numbers, but only in global memory.
  std::string updated = updated_bits(row, type, "");
  if (type == f32 && space != Space::shared) {
    updated = text("{} ? {} : {}", space == Space::generic ? "IS_SHARED(at)" : "false", updated,
                   updated_bits(row, type, "flush_f32"));
  }
  const bool has_result = first == 1 && lowering.operand(0).text != "_";
  for (uint32_t i = 0; i < count; ++i) {
    const std::string cell =
        memory_at(space, name, text("at + {}", i * type.bytes()), space != Space::shared);
    lowering.emit("b = b{};", i);
    if (space == Space::shared) {
      lowering.emit("old = {0}; {0} = {1};", cell, updated);  // One work-item runs the whole block.
    } else if (row.operands == "T") {
      lowering.emit("old = {}(&{}, b);", bits == 32 ? "atomic_add" : "atom_add", cell);
    } else {
      lowering.emit("do old = {}; while (!replace{}(&{}, old, {}));", cell, bits, cell, updated);
    }
    if (has_result)
      lowering.write(lowering.parts(lowering.operand(0), count)[i], type.as_bits(), "old");
  }
  lowering.step().is_serial = true;
  if (has_result) {
    lowering.step().poll = Poll::likely;
    lowering.flow().needs.loads_addresses |= bits == 64 && !type.is_float();
  }
  lowering.emit("}}");
}

// mbarrier d, [a], b, where d and b may be missing. The row's code changes `word`, and gives d.
void use_barrier_object(Lowering& lowering, const Row& row) {
  lowering.require_block_form("let threads wait for one another");
  const size_t first = row.operands.size();
  if (lowering.operand_count() > first + (lowering.has(".try_wait") ? 3 : 2)) {
    lowering.expect_operands(first + 2);
  }
  const Space space = begin_access(lowering, lowering.operand(first), 8, TOUCH_UPDATE).space;
  const bool is_state = row.operands == "p" && !lowering.has(".parity");
  const std::string cell = memory_at(space, "ulong", "at");
  lowering.emit(
      "ulong word = {}; const ulong b = {}, d = {}; {} = word;", cell,
      lowering.operand_count() > first + 1 ? lowering.read(first + 1, is_state ? u64 : u32) : "1",
      row.code, cell);
  if (first == 1) lowering.write(lowering.operand(0), row.operands == "p" ? pred : u64, "d");
  lowering.emit("}}");
  lowering.step().is_serial = true;
  if (row.operands == "p") lowering.step().poll = Poll::likely;
}

// cp.async [to], [from], bytes, bytes to read. Done at once, which no correct program can tell.
void copy_to_shared(Lowering& lowering, const Row&) {
  const uint64_t bytes = literal_bits(lowering.operand(2).text, u32).value_or(0);
  if (bytes != 4 && bytes != 8 && bytes != 16) lowering.refuse("it copies 4, 8 or 16 bytes");
  const bool is_partial = lowering.operand_count() > (lowering.has(".L2::cache_hint") ? 4 : 3);
  const Address to = lowering.address(lowering.operand(0), Space::shared, bytes);
  const Address from = lowering.address(lowering.operand(1), Space::global, bytes);
  lowering.emit("{{ const ulong to = {}, from = {}, count = {};", to.code, from.code,
                lowering.read(is_partial ? 3 : 2, u32));
  note_access(lowering, to, "to", bytes, TOUCH_WRITE);
  if (!is_partial) note_access(lowering, from, "from", bytes, TOUCH_READ);
  lowering.emit("for (uint i = 0; i < {}; ++i) {{ uchar byte = 0; if (i < count) {{", bytes);
  if (is_partial) note_access(lowering, from, "(from + i)", 1, TOUCH_READ);
  lowering.emit("byte = {}; }} {} = byte; }} }}", memory_at(Space::global, "uchar", "from + i"),
                memory_at(Space::shared, "uchar", "to + i"));
  lowering.step().is_serial = true;
}

// Some old code has a fence, not "volatile", between the steps of a warp.
void fence(Lowering& lowering, const Row&) {
  if (!lowering.has(".cta") || lowering.settings().form == Form::thread) lowering.emit("FENCE;");
  lowering.step().is_serial = true;
  lowering.step().poll = Poll::perhaps;
  lowering.keep_in_step();
}

void convert_address(Lowering& lowering, const Row&) {
  lowering.expect_operands(2);
  if (lowering.type().bits != 64) lowering.refuse("a generic address has 64 bits");
  std::string address = lowering.read(1, u64);
  const Space space = space_of(lowering);
  if (space > Space::global) {
    lowering.require_block_form("form a generic address of that space");
    lowering.flow().exposes_frame |= space == Space::local;
    lowering.flow().exposes_parameters |= space == Space::parameter;
    address += lowering.has(".to") ? " - (ulong)" : " + (ulong)";
    address += space == Space::shared ? "shared" : space == Space::local ? "frame" : "parameters";
  }
  lowering.write(lowering.operand(0), u64, address);
  lowering.step().is_cheap = true;
}

void test_address(Lowering& lowering, const Row&) {
  lowering.expect_operands(2);
  const Space space = space_of(lowering);
  lowering.emit("{{ const ulong at = {};", lowering.read(1, u64));
  std::string test = space == Space::shared ? "IS_SHARED(at)" : "IS_LOCAL(at)";
  if (space == Space::global) {
    test = lowering.is_constant("at");
    if (lowering.has(".global")) test = text("IS_GLOBAL(at) && !({})", test);
  }
  lowering.write(lowering.operand(0), pred, test);
  lowering.emit("}}");
}

// tex d, [texture, {x, y, z}], level. Kerna's textures have one level, to which any other clamps.
void sample(Lowering& lowering, const Row&) {
  lowering.require_block_form("sample a texture from PTX");
  lowering.expect_operands(lowering.has(".level") ? 3 : 2);
  const Operand& place = lowering.operand(1);
  if (place.kind != Operand::Kind::address || place.parts.size() != 2) {
    lowering.refuse("only texture objects are supported");
  }
  const uint32_t ndim = lowering.has(".3d") ? 3 : lowering.has(".2d") ? 2 : 1;
  const Type type = lowering.type(1);
  if (ndim == 1 && type != f32) {
    lowering.refuse(
        "tex1Dfetch reads only linear memory, and on a GPU gives 0 for Kerna's textures; use "
        "tex1D");
  }
  const auto given = lowering.parts(place.parts[1], ndim == 3 ? 4 : ndim);
  std::vector<std::string> coordinates(3, "0");
  for (uint32_t axis = 0; axis < ndim; ++axis) coordinates[axis] = lowering.read(given[axis], type);
  lowering.flow().samples = true;
  lowering.emit("{{ const ulong handle = {};", lowering.read(place.parts[0], u64));
  lowering.stop_if("handle == 0", "CAUSE_TEXTURE");
  lowering.emit("const uint4 texel = {}(memory, handle, {});",
                type == f32 ? "sample" : "fetch_within", join(coordinates));
  const auto results = lowering.parts(lowering.operand(0), 4);
  for (uint32_t i = 0; i < 4; ++i) lowering.write(results[i], u32, text("texel.s{}", i));
  lowering.emit("}}");
}

}  // namespace kerna::ptx
