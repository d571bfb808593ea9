// Builds a kernel's Proof. Only a register that is written once, by a step that dominates its
// reader, has a known value. Such a register is as in SSA form, so a condition on it still holds in
// all the code that its branch dominates.
#include <algorithm>
#include <cstddef>
#include <map>

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {
namespace {

// These keep the planning quick.
constexpr size_t max_planned_steps = 4000;
constexpr size_t max_planning_work = 400'000;
constexpr unsigned max_condition_depth = 8;

class Dominators {
 public:
  // Cooper, Harvey and Kennedy's algorithm.
  explicit Dominators(const Flow& flow)
      : ranks_(flow.blocks.size()), parents_(flow.blocks.size(), none) {
    for (size_t rank = 0; rank < flow.order.size(); ++rank) ranks_[flow.order[rank]] = rank;
    parents_[0] = 0;
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const BlockId id : flow.order) {
        for (const BlockId next : flow.blocks[id].next) {
          const BlockId parent = parents_[next] == none ? id : common(parents_[next], id);
          has_changed |= std::exchange(parents_[next], parent) != parent;
        }
      }
    }
  }

  BlockId parent(BlockId id) const { return parents_[id]; }
  bool dominates(BlockId a, BlockId b) const { return common(a, b) == a; }

 private:
  static constexpr BlockId none = UINT32_MAX;

  BlockId common(BlockId a, BlockId b) const {
    while (a != b) ranks_[a] > ranks_[b] ? a = parents_[a] : b = parents_[b];
    return a;
  }

  std::vector<size_t> ranks_;
  std::vector<BlockId> parents_;
};

class Planner {
 public:
  explicit Planner(const Flow& flow)
      : flow_(flow),
        dominators_(flow),
        values_(flow.register_bits.size()),
        facts_(flow.blocks.size()),
        guarded_(flow.blocks.size()) {
    node({Op::unknown, 64});  // stands for an operand that a node does not have
    std::vector<uint32_t> ways_in(flow.blocks.size());
    for (const BlockId id : flow.order) {
      for (const BlockId next : flow.blocks[id].next) ++ways_in[next];
      for (const Step& step : flow.blocks[id].steps) {
        for (const Register written : step.writes) ++values_[written].write_count;
      }
    }
    for (const BlockId id : flow.order) {
      block_ = id;
      const Block& parent = flow.blocks[dominators_.parent(id)];
      if (ways_in[id] == 1 && parent.next.size() == 2 && flow.register_bits[parent.selector] == 1) {
        learn(parent.selector, parent.next[1] == id, 0);
      }
      guarded_[id] = facts_[id].empty() ? guarded_[dominators_.parent(id)] : id;
      for (const Step& step : flow.blocks[id].steps) study(step);
    }
  }

  Proof plan(const std::vector<Region>& regions) {
    for (uint32_t i = 0; i < regions.size(); ++i) {
      if (regions[i].vectors == Vectors::none) continue;
      std::vector<Claim> claims;
      if (!find_claims(regions[i], claims)) continue;
      for (Claim& claim : claims) {
        claim.region = i;
        for (NodeId* id : {&claim.address, &claim.first, &claim.last}) *id = keep(*id);
        proof_.claims.push_back(claim);
      }
      proof_.regions |= 1U << i;
    }
    return proof_.nodes.size() <= Proof::max_nodes ? std::move(proof_) : Proof{};
  }

 private:
  using Op = Node::Op;

  struct Value {
    uint32_t write_count = 0;
    std::optional<BlockId> block;      // that writes it, once that has been studied
    const Formula* formula = nullptr;  // of a predicate
    NodeId a = 0;                      // the value; or what a predicate compares
    NodeId b = 0;
  };

  NodeId node(const Node& wanted) {
    const auto [entry, is_new] = ids_.try_emplace(wanted, nodes_.size());
    if (is_new) nodes_.push_back(wanted);
    return entry->second;
  }

  static uint8_t width(uint32_t bits) { return static_cast<uint8_t>(bits); }

  NodeId unknown(uint32_t bits) {
    return node({.op = Op::unknown, .bits = width(bits), .value = std::ssize(nodes_)});
  }

  NodeId constant(uint64_t value, uint32_t bits) {
    return node({.op = Op::constant, .bits = width(bits), .value = static_cast<int64_t>(value)});
  }

  NodeId word(uint64_t offset, uint32_t bits) {
    return node({.op = Op::word, .bits = width(bits), .value = static_cast<int64_t>(offset)});
  }

  NodeId apply(Op op, NodeId a, NodeId b, bool is_signed = true) {
    return node({op, nodes_[a].bits, is_signed, a, b});
  }

  NodeId plus(NodeId a, uint64_t offset) {
    return offset == 0 ? a : apply(Op::add, a, constant(offset, nodes_[a].bits));
  }

  NodeId resized(NodeId a, uint32_t bits, bool is_signed) {
    const uint8_t from = nodes_[a].bits;
    return from == bits ? a
                        : node({Op::convert, width(bits), is_signed || bits < from, a, 0, from});
  }

  const Value* known(uint64_t id) const {
    const Value& value = values_[id];
    const bool is_known =
        value.write_count == 1 && value.block && dominators_.dominates(*value.block, block_);
    return is_known ? &value : nullptr;
  }

  NodeId read(const Term& term, uint32_t bits) {
    NodeId base = 0;
    switch (term.kind) {
      case Term::Kind::unknown: return unknown(bits);
      case Term::Kind::constant: return constant(term.offset, bits);
      case Term::Kind::dynamic_shared:
        return constant(flow_.needs.shared_bytes + term.offset, bits);
      case Term::Kind::word: base = word(term.number, term.bits); break;
      case Term::Kind::index: base = apply(Op::index, word(term.number, term.bits), 0); break;
      case Term::Kind::held:
        if (term.bits < bits || !known(term.number)) return unknown(bits);
        base = values_[term.number].a;
    }
    return plus(resized(base, bits, false), term.offset);
  }

  NodeId compute(const Formula& formula) {
    using enum Formula::Op;
    const uint32_t bits = flow_.register_bits[formula.result];
    const auto source = [&](size_t i) {
      return resized(read(formula.terms[i], formula.bits), bits, formula.is_signed);
    };
    const auto on_both = [&](Op op, bool is_signed = true) {
      return apply(op, source(0), source(1), is_signed);
    };
    const Term& second = formula.terms[1];
    switch (formula.op) {
      case convert: return source(0);
      case add: return on_both(Op::add);
      case subtract: return on_both(Op::subtract);
      case multiply_add: return apply(Op::add, on_both(Op::multiply), read(formula.terms[2], bits));
      case divide: return on_both(Op::divide, formula.is_signed);
      case remainder: return on_both(Op::remainder, formula.is_signed);
      case negate: return apply(Op::subtract, constant(0, bits), source(0));
      case bit_not: return apply(Op::subtract, constant(UINT64_MAX, bits), source(0));
      case bit_and: return on_both(Op::bit_and);
      case bit_or: return on_both(Op::bit_or);
      case minimum: return on_both(Op::minimum, formula.is_signed);
      case maximum: return on_both(Op::maximum, formula.is_signed);
      case select:
        // Two choices between the same numbers may differ, so a bound on one is none on the other.
        return node({Op::either, width(bits), true, source(0), source(1), formula.result});
      case shift_right:
        return apply(Op::shift_right, source(0), read(second, 32), formula.is_signed);
      default:
        if (second.kind != Term::Kind::constant || second.offset >= bits) return unknown(bits);
        return apply(Op::multiply, source(0), constant(uint64_t{1} << second.offset, bits));
    }
  }

  void study(const Step& step) {
    for (const MemoryAccess& access : step.accesses) {
      if (!access.check) continue;
      // Outside global memory, the base is a signed number of 32 bits.
      Term base = access.address.term;
      const uint64_t offset = std::exchange(base.offset, 0);
      const NodeId start = resized(read(base, access.address.is_narrow ? 32 : 64), 64, true);
      addresses_[&access] = plus(start, offset + static_cast<uint64_t>(access.check->low));
    }
    for (const Register id : step.writes) {
      if (values_[id].write_count != 1) continue;
      const auto formula = std::ranges::find(step.formulas, id, &Formula::result);
      Value value{1, block_};
      if (formula == step.formulas.end()) {
        value.a = unknown(flow_.register_bits[id]);
      } else if (flow_.register_bits[id] != 1) {
        value.a = compute(*formula);
      } else if (formula->op >= Formula::Op::equal) {
        value = {1, block_, &*formula, read(formula->terms[0], formula->bits),
                 read(formula->terms[1], formula->bits)};
      } else if (std::ranges::all_of(step.reads, [&](Register source) { return known(source); })) {
        value.formula = &*formula;
      }
      values_[id] = value;
    }
  }

  // Notes what follows, in the block at hand, from a predicate's having this value.
  void learn(uint64_t predicate, bool is_true, unsigned depth) {
    using enum Formula::Op;
    const Value* value = known(predicate);
    if (!value || !value->formula || depth > max_condition_depth) return;
    const Formula& formula = *value->formula;
    if (formula.op < equal) {
      const bool tells = formula.op == bit_not || formula.op == (is_true ? bit_and : bit_or);
      for (const Term& term : formula.terms) {
        if (!tells || term.kind != Term::Kind::held) continue;
        learn(term.number, is_true != (formula.op == bit_not), depth + 1);
      }
      return;
    }
    const uint8_t bits = width(formula.bits);
    if (formula.op == equal || formula.op == unequal) {
      const Op op = is_true == (formula.op == equal) ? Op::equal : Op::unequal;
      add_fact({op, bits, true, value->a, value->b}, 0);
      return add_fact({op, bits, true, value->b, value->a}, 0);
    }
    const bool rises = is_true == (formula.op == less || formula.op == less_or_equal);
    const int64_t gap = is_true == (formula.op == less || formula.op == greater) ? 1 : 0;
    const NodeId small = rises ? value->a : value->b;
    const NodeId large = rises ? value->b : value->a;
    add_fact({Op::at_most, bits, formula.is_signed, small, large, -gap}, 0);
    add_fact({Op::at_least, bits, formula.is_signed, large, small, gap}, 0);
  }

  // A bound on max(x, y) is one on both, and one on x + 1 is one on x.
  void add_fact(Node fact, unsigned depth) {
    const Node subject = nodes_[fact.a];
    if (subject.op == Op::constant || depth > max_condition_depth) return;
    facts_[block_].push_back(fact);
    if (subject.op == Op::add && nodes_[subject.b].op == Op::constant) {
      const NodeId moved = apply(Op::subtract, node(fact), subject.b);
      add_fact({Op::equal, fact.bits, true, subject.a, moved}, depth + 1);
    } else if (subject.is_signed == fact.is_signed &&
               ((subject.op == Op::maximum && fact.op == Op::at_most) ||
                (subject.op == Op::minimum && fact.op == Op::at_least))) {
      for (const NodeId part : {subject.a, subject.b}) {
        fact.a = part;
        add_fact(fact, depth + 1);
      }
    }
  }

  // The same value, given the conditions that lead to the block `guarded`.
  NodeId refine(NodeId id, BlockId guarded) {
    if (id == 0 || guarded == 0 || work_ > max_planning_work) return id;
    if (const auto done = refined_.find({id, guarded}); done != refined_.end()) return done->second;
    Node copy = nodes_[id];
    copy.a = refine(copy.a, guarded);
    copy.b = refine(copy.b, guarded);
    NodeId result = node(copy);
    // "Unequal" only trims the ends of an interval, so it comes last.
    for (const bool is_last : {false, true}) {
      for (BlockId at = guarded; at != 0; at = guarded_[dominators_.parent(at)]) {
        work_ += facts_[at].size();
        for (Node fact : facts_[at]) {
          if (fact.a != id || (fact.op == Op::unequal) != is_last) continue;
          fact.a = result;
          result = node(fact);
        }
      }
    }
    return refined_[{id, guarded}] = result;
  }

  bool find_claims(const Region& region, std::vector<Claim>& claims) {
    for (const BlockId id : region.blocks) {
      for (const Step& step : flow_.blocks[id].steps) {
        for (const MemoryAccess& access : step.accesses) {
          if (!access.check) continue;
          const std::optional<Origin>& bounds = access.check->bounds;
          if (!bounds || (bounds->space != Space::global && access.space() == Space::generic)) {
            return false;
          }
          const auto [first, last] = ends_of(*bounds);
          claims.push_back({0, refine(addresses_.at(&access), guarded_[id]), first, last,
                            static_cast<int64_t>(access.check->reach), access.bytes});
        }
      }
    }
    return true;
  }

  std::pair<NodeId, NodeId> ends_of(const Origin& bounds) {
    if (bounds.space == Space::global) {
      const uint64_t range = flow_.needs.ranges_offset() + bounds.number * sizeof(Range);
      return {word(range + offsetof(Range, first), 64), word(range + offsetof(Range, last), 64)};
    }
    const NodeId rest =
        bounds.is_dynamic
            ? resized(word(offsetof(LaunchHeader, dynamic_shared_bytes), 32), 64, false)
            : constant(0, 64);
    return {constant(bounds.number, 64), plus(rest, bounds.number + bounds.bytes)};
  }

  // Copies a node, with those that it needs, into the proof.
  NodeId keep(NodeId id) {
    if (const auto done = kept_.find(id); done != kept_.end()) return done->second;
    Node copy = nodes_[id];
    if (id != 0) {
      copy.a = keep(copy.a);
      copy.b = keep(copy.b);
    }
    proof_.nodes.push_back(copy);
    return kept_[id] = static_cast<NodeId>(proof_.nodes.size() - 1);
  }

  const Flow& flow_;
  const Dominators dominators_;
  BlockId block_ = 0;
  std::vector<Value> values_;             // for each register
  std::vector<std::vector<Node>> facts_;  // for each block, from the branch that leads to it
  std::vector<BlockId> guarded_;          // for each block, its nearest dominator that has facts
  std::vector<Node> nodes_;
  std::map<Node, NodeId> ids_;
  std::map<const MemoryAccess*, NodeId> addresses_;
  std::map<std::pair<NodeId, BlockId>, NodeId> refined_;
  std::map<NodeId, NodeId> kept_;
  size_t work_ = 0;
  Proof proof_;
};

}  // namespace

Proof plan_proof(const Flow& flow, const std::vector<Region>& regions) {
  size_t steps = 0;
  for (const BlockId id : flow.order) steps += flow.blocks[id].steps.size() + 1;
  const bool gains = std::ranges::any_of(
      regions, [](const Region& region) { return region.vectors != Vectors::none; });
  return gains && steps <= max_planned_steps ? Planner(flow).plan(regions) : Proof{};
}

}  // namespace kerna::ptx
