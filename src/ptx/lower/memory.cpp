// Loads, stores, atomics and fences.
#include "ptx/lower/instructions.hpp"

namespace kerna::ptx {
namespace {

// `usual` is for an instruction that names none.
Order order_of(const Lowering& lowering, Order usual) {
  constexpr std::pair<std::string_view, Order> orders[] = {
      {".acquire", Order::acquire},         {".release", Order::release},
      {".acq_rel", Order::acquire_release}, {".sc", Order::sequential},
      {".relaxed", Order::relaxed},         {".volatile", Order::as_volatile}};
  for (const auto& [modifier, order] : orders) {
    if (lowering.has(modifier)) return order;
  }
  return usual;
}

Scope scope_of(const Lowering& lowering, Scope usual) {
  if (lowering.has(".cta")) return Scope::block;
  if (lowering.has(".gpu") || lowering.has(".gl")) return Scope::device;
  return lowering.has(".sys") ? Scope::system : usual;
}

Address address_in(Lowering& lowering, size_t operand, uint64_t bytes) {
  return lowering.address(lowering.operand(operand), space_of(lowering), bytes);
}

// Old code counts on a warp's lanes running in step, and says so only by "volatile".
bool is_in_step(const Lowering& lowering) {
  return lowering.has(".volatile") && space_of(lowering) <= Space::shared;
}

// Another thread may be watching. Old code says so by going round the cache.
bool is_watched(const Lowering& lowering, const MemoryAccess& access) {
  return access.order != Order::weak || lowering.has(".cv") || lowering.has(".cg");
}

}  // namespace

Space space_of(const Lowering& lowering) {
  for (const std::string_view modifier : lowering.instruction().modifiers) {
    if (modifier == ".global" || modifier == ".const") return Space::global;
    if (modifier == ".local") return Space::local;
    if (modifier.starts_with(".shared")) return Space::shared;
    if (modifier.starts_with(".param")) return Space::parameter;
  }
  return Space::generic;
}

const MemoryAccess& add_access(Lowering& lowering, Address address, uint64_t bytes, Touch touch,
                               Order usual_order, Scope usual_scope) {
  if (address.space == Space::parameter && touch != TOUCH_READ) {
    lowering.refuse("a kernel cannot write to its parameters");
  }
  if (bytes > 32) lowering.refuse("an access has at most 32 bytes");
  const bool reads_argument = address.space == Space::parameter && address.is_fixed;
  const bool has_place = lowering.settings().checks != Checks::none && !reads_argument;
  Step& step = lowering.step();
  step.provenance_rule.kind = ProvenanceRule::Kind::forgets;
  return step.accesses.emplace_back(MemoryAccess{
      std::move(address), touch, static_cast<uint32_t>(bytes), order_of(lowering, usual_order),
      scope_of(lowering, usual_scope), has_place ? lowering.place() : 0});
}

uint32_t vector_size(const Lowering& lowering) {
  return lowering.has(".v2") ? 2 : lowering.has(".v4") ? 4 : lowering.has(".v8") ? 8 : 1;
}

void load(Lowering& lowering, const Row&) {
  lowering.expect_operands(lowering.has(".L2::cache_hint") ? 3 : 2);
  const Type type = lowering.type();
  const uint32_t count = vector_size(lowering);
  const uint32_t bytes = count * type.bytes();
  const auto results = lowering.parts(lowering.operand(0), count);
  if (is_in_step(lowering)) lowering.keep_in_step();
  const MemoryAccess& access =
      add_access(lowering, address_in(lowering, 1, bytes), bytes, TOUCH_READ);
  Load operation{.type = type.is_signed() ? type : type.as_bits(),
                 .is_watched = is_watched(lowering, access)};
  for (const Operand& result : results)
    operation.results.push_back(lowering.result(result, operation.type));
  Step& step = lowering.step();
  if (operation.is_watched) {
    step.is_serial = true;
    if (access.space() <= Space::shared) {
      step.poll = lowering.has(".volatile") || lowering.has(".cg") ? Poll::perhaps : Poll::likely;
    }
  } else {
    step.is_cheap = access.space() == Space::parameter && access.address.is_fixed;
  }
  step.operation = std::move(operation);
  if (access.space() <= Space::global && !type.is_float() && bytes >= 8) {
    lowering.flow().needs.loads_addresses = true;
  }
  if (is_in_step(lowering)) lowering.keep_in_step();
}

void store(Lowering& lowering, const Row&) {
  lowering.expect_operands(lowering.has(".L2::cache_hint") ? 3 : 2);
  const Type type = lowering.type();
  const uint32_t count = vector_size(lowering);
  const uint32_t bytes = count * type.bytes();
  if (is_in_step(lowering)) lowering.keep_in_step();
  const MemoryAccess& access =
      add_access(lowering, address_in(lowering, 0, bytes), bytes, TOUCH_WRITE);
  Store operation{.type = type.as_bits(), .is_watched = is_watched(lowering, access)};
  for (const Operand& source : lowering.parts(lowering.operand(1), count)) {
    operation.values.push_back(lowering.read_bits(source, type));
  }
  lowering.step().is_serial = operation.is_watched;
  lowering.step().operation = std::move(operation);
  if (is_in_step(lowering)) lowering.keep_in_step();
}

// atom d, [a], b, c and red [a], b
void update_atomically(Lowering& lowering, const Row& row) {
  const size_t first = lowering.instruction().opcode == "atom" ? 1 : 0;
  const bool is_swap = lowering.has(".cas");
  lowering.expect_operands(first + 2 + (is_swap || lowering.has(".L2::cache_hint") ? 1 : 0));
  const bool is_integer_sum = row.operands == "T";
  const Type type = is_integer_sum ? lowering.type().as_bits() : lowering.type();
  const uint32_t count = vector_size(lowering);
  const uint32_t bytes = count * type.bytes();
  const MemoryAccess& access = add_access(lowering, address_in(lowering, first, bytes), bytes,
                                          TOUCH_UPDATE, Order::relaxed, Scope::device);
  if (access.space() > Space::shared) lowering.refuse("atomics are for global and shared memory");
  AtomicUpdate operation{type, row.code, is_integer_sum};
  for (const Operand& source : lowering.parts(lowering.operand(first + 1), count)) {
    operation.operands.push_back(lowering.read_bits(source, type));
  }
  operation.replacement = is_swap ? lowering.read_bits(lowering.operand(first + 2), type) : "0";
  Step& step = lowering.step();
  step.is_serial = true;
  if (first == 1 && lowering.operand(0).text != "_") {
    for (const Operand& result : lowering.parts(lowering.operand(0), count)) {
      operation.results.push_back(lowering.result(result, type.as_bits()));
    }
    step.poll = Poll::likely;
    lowering.flow().needs.loads_addresses |= type.bytes() == 8 && !type.is_float();
  }
  step.operation = std::move(operation);
}

// mbarrier d, [a], b, where d and b may be missing.
void use_barrier_object(Lowering& lowering, const Row& row) {
  lowering.require_block_form("let threads wait for one another");
  const size_t first = row.operands.size();
  if (lowering.operand_count() > first + (lowering.has(".try_wait") ? 3 : 2)) {
    lowering.expect_operands(first + 2);
  }
  const bool waits = row.operands == "p";
  const Order order = waits                                               ? Order::acquire
                      : row.form.find("arrive") != std::string_view::npos ? Order::release
                                                                          : Order::weak;
  add_access(lowering, address_in(lowering, first, 8), 8, TOUCH_UPDATE, order, Scope::block);
  BarrierUpdate operation{row.code, "1", waits ? pred : u64};
  if (lowering.operand_count() > first + 1) {
    operation.operand = lowering.read(first + 1, waits && !lowering.has(".parity") ? u64 : u32);
  }
  if (first == 1) operation.result = lowering.result(lowering.operand(0), operation.type);
  Step& step = lowering.step();
  step.operation = std::move(operation);
  step.is_serial = true;
  if (waits) step.poll = Poll::likely;
}

// cp.async [to], [from], bytes, bytes to read
void copy_to_shared(Lowering& lowering, const Row&) {
  const uint64_t bytes = literal_bits(lowering.operand(2).text, u32).value_or(0);
  if (bytes != 4 && bytes != 8 && bytes != 16) lowering.refuse("it copies 4, 8 or 16 bytes");
  const bool is_partial = lowering.operand_count() > (lowering.has(".L2::cache_hint") ? 4 : 3);
  add_access(lowering, lowering.address(lowering.operand(0), Space::shared, bytes), bytes,
             TOUCH_WRITE);
  add_access(lowering, lowering.address(lowering.operand(1), Space::global, bytes),
             is_partial ? 1 : bytes, TOUCH_READ);
  lowering.step().operation = AsyncCopy{lowering.read(is_partial ? 3 : 2, u32), is_partial};
  lowering.step().is_serial = true;
}

// Some old code has a fence, not "volatile", between the steps of a warp.
void fence(Lowering& lowering, const Row& row) {
  const Order usual = row.form == "membar" ? Order::sequential : Order::acquire_release;
  Step& step = lowering.step();
  step.operation = Fence{order_of(lowering, usual), scope_of(lowering, Scope::system)};
  step.is_serial = true;
  step.poll = Poll::perhaps;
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

}  // namespace kerna::ptx
