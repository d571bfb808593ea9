// Barriers and the operations of a warp. A thread arrives, waits, and then finds its ANSWER and the
// MEMBERS that took part.
#include "ptx/lower/instructions.hpp"

namespace kerna::ptx {
namespace {

// With .sync the last operand names the lanes. Without, they are those that get here together.
void wait_for_lanes(Lowering& lowering, size_t operands_before_mask, Exchange exchange,
                    WarpArrival arrival) {
  const bool has_mask = lowering.has(".sync");
  lowering.expect_operands(operands_before_mask + (has_mask ? 1 : 0));
  if (has_mask) arrival.mask = lowering.read(operands_before_mask, u32);
  lowering.step().operation = std::move(arrival);
  lowering.wait(has_mask ? WAIT_LANES : WAIT_TURN, exchange);
}

// The result may be "d|p".
void write_results(Lowering& lowering, Type type, std::string_view value, std::string_view flag) {
  const Operand& result = lowering.operand(0);
  const auto parts = lowering.parts(result, result.kind == Operand::Kind::pair ? 2 : 1);
  lowering.write(parts[0], type, std::string(value));
  if (parts.size() == 2) lowering.write(parts[1], pred, std::string(flag));
}

}  // namespace

// barrier.sync a, count and barrier.red d, a, count, p
void barrier(Lowering& lowering, const Row& row) {
  const bool reduces = lowering.has(".red");
  const size_t first = reduces ? 1 : 0;
  const bool has_count = lowering.operand_count() > 2 * first + 1;
  lowering.expect_operands(2 * first + (has_count ? 2 : 1));
  const bool only_arrives = lowering.has(".arrive");
  if (!reduces && !has_count && !only_arrives && lowering.operand(0).text == "0") {
    return lowering.wait(WAIT_BLOCK);
  }
  lowering.step().operation =
      BarrierArrival{lowering.read(first, u32), has_count ? lowering.read(first + 1, u32) : "0",
                     reduces ? lowering.read(lowering.operand_count() - 1, pred) : "0"};
  lowering.wait(only_arrives ? WAIT_BARRIER_ARRIVE : WAIT_BARRIER);
  if (reduces) lowering.write(lowering.operand(0), lowering.type(), std::string(row.code));
}

void shuffle(Lowering& lowering, const Row& row) {
  const Expression value = lowering.read(1, u32);
  const Expression lane =
      text("{}(LANE, {} & 31, {})", row.code, lowering.read(2, u32), lowering.read(3, u32));
  wait_for_lanes(lowering, 4, EXCHANGE_SHUFFLE, {value, lane});
  write_results(lowering, u32, "ANSWER", "DETAIL < 32");
}

void vote(Lowering& lowering, const Row& row) {
  wait_for_lanes(lowering, 2, EXCHANGE_BALLOT, {lowering.read(1, pred)});
  lowering.write(lowering.operand(0), lowering.type(), std::string(row.code));
}

void match(Lowering& lowering, const Row& row) {
  const Expression value = lowering.read(1, lowering.type());
  wait_for_lanes(lowering, 2, EXCHANGE_MATCH, {value, text("(ulong){} >> 32", value)});
  write_results(lowering, u32, row.code, "ANSWER == MEMBERS");
}

// Flipping some bits before and after makes the other reductions from the scheduler's four.
void reduce(Lowering& lowering, const Row&) {
  const bool compares = lowering.has(".min") || lowering.has(".max");
  uint32_t flipped = lowering.has(".max") || lowering.has(".and") ? UINT32_MAX : 0;
  if (compares && lowering.type().is_signed()) flipped ^= 1U << 31;
  wait_for_lanes(lowering, 2,
                 compares               ? EXCHANGE_MINIMUM
                 : lowering.has(".add") ? EXCHANGE_SUM
                 : lowering.has(".xor") ? EXCHANGE_XOR
                                        : EXCHANGE_OR,
                 {text("{} ^ {}U", lowering.read(1, u32), flipped)});
  lowering.write(lowering.operand(0), u32, text("ANSWER ^ {}U", flipped));
}

// bar.warp.sync, activemask and elect.sync, which exchange no values.
void meet(Lowering& lowering, const Row& row) {
  if (row.form == "bar.warp.sync") return wait_for_lanes(lowering, 0, EXCHANGE_NONE, {});
  wait_for_lanes(lowering, 1, EXCHANGE_BALLOT, {"1"});
  write_results(lowering, u32, row.form == "activemask" ? "MEMBERS" : "lowest_lane(MEMBERS)",
                "lowest_lane(MEMBERS) == LANE");
}

}  // namespace kerna::ptx
