// The passes between lowering and emitting, which translate.hpp lists.
#pragma once

#include <vector>

#include "ptx/lower/flow.hpp"
#include "ptx/passes/proof.hpp"

namespace kerna::ptx {

// What an address is computed from, by adding numbers.
struct Provenance {
  std::optional<OriginId> origin;  // if that is sure
  bool may_have_moved = false;     // one of the numbers could be the distance to another array
};

// For each register.
std::vector<Provenance> find_provenance(Flow& flow);

void drop_needless_meetings(Flow& flow);

void drop_needless_steps(Flow& flow);

void add_checks(Flow& flow, const Settings& settings);

// The part of add_checks that looks for races.
void add_probes(Flow& flow, const std::vector<Provenance>& provenance);

// Fills `flow.order`, in which a block follows all that lead to it, back edges aside, and a loop's
// blocks stand together. Lanes that are run in this order meet again where a GPU's would.
void order_blocks(Flow& flow, Form form);

// How the compiler may run a region's threads as the lanes of a vector.
enum class Vectors : uint8_t {
  none,
  compared,     // once it has shown, or tested, that their accesses do not overlap
  independent,  // on our word that they do not
};

// The code that a thread can run from the start or from one wait, up to its next.
struct Region {
  BlockId waiter;               // the block whose wait it follows; not for the first region
  std::vector<BlockId> blocks;  // in order, so the entry is first
  Vectors vectors = Vectors::none;
};

// In the order of their entries. Regions may overlap, but by no more than a constant factor.
std::vector<Region> find_regions(Flow& flow);

// Chooses for 32 regions at most.
void choose_vectors(const Flow& flow, std::vector<Region>& regions);

Proof plan_proof(const Flow& flow, const std::vector<Region>& regions);

struct SavedState {
  static constexpr uint64_t unsaved = UINT64_MAX;

  // What a region does first.
  struct Entry {
    std::vector<Register> loads;
    std::vector<const Step*> repeats;
  };

  std::vector<uint64_t> offsets;  // for each register, of an array with a value for each thread
  uint64_t bytes = 0;
  std::vector<Entry> entries;  // for each region
};

SavedState plan_state(Flow& flow, const std::vector<Region>& regions);

}  // namespace kerna::ptx
