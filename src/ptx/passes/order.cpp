// Sorts the blocks by taking the graph apart into loops, and those into their inner loops.
#include <algorithm>
#include <span>

#include "ptx/limits.hpp"
#include "ptx/passes/passes.hpp"
#include "support/error.hpp"

namespace kerna::ptx {
namespace {

using Blocks = std::vector<BlockId>;

// Skips the empty blocks that labels and guards leave behind.
void shorten_jumps(Flow& flow) {
  std::vector<bool> is_seen(flow.blocks.size());
  Blocks destination(flow.blocks.size());
  const auto is_empty = [](const Block& block) {
    return block.steps.empty() && block.next.size() == 1 && block.wait == WAIT_NONE;
  };
  for (BlockId start = 0; start < flow.blocks.size(); ++start) {
    Blocks path;
    BlockId id = start;
    for (; !is_seen[id]; id = flow.blocks[id].next[0]) {
      is_seen[id] = true;
      path.push_back(destination[id] = id);
      if (!is_empty(flow.blocks[id])) break;
    }
    for (const BlockId passed : path) destination[passed] = destination[id];
  }
  for (Block& block : flow.blocks) {
    if (block.wait != WAIT_NONE) continue;
    for (BlockId& next : block.next) next = destination[next];
  }
}

class Sorter {
 public:
  Sorter(Flow& flow, Form form)
      : flow_(flow), form_(form), marks_(flow.blocks.size()), is_read_(flow.register_bits.size()) {
    for (const Block& block : flow.blocks) {
      if (block.next.size() > 1) is_read_[block.selector] = true;
      for (const Step& step : block.steps) {
        for (const Register id : step.reads) is_read_[id] = true;
      }
    }
  }

  // Appends `head`, then what it leads to among the blocks that are not yet visited.
  void sort_from(BlockId head, unsigned depth) {
    if (depth > max_loop_nesting) {
      fail(KERNA_ERROR_UNSUPPORTED, "cannot translate {}: its loops nest over {} deep.",
           flow_.title, max_loop_nesting);
    }
    marks_[head] = {.number = done};
    flow_.order.push_back(head);
    const std::vector<Blocks> components = find_components(Blocks(flow_.blocks[head].next));
    for (auto component = components.rbegin(); component != components.rend(); ++component) {
      const BlockId first = component->back();
      if (component->size() == 1 && std::ranges::count(flow_.blocks[first].next, first) == 0) {
        flow_.order.push_back(first);
        continue;
      }
      for (const BlockId id : *component) marks_[id] = {};
      const size_t start = flow_.order.size();
      sort_from(first, depth + 1);
      if (form_ == Form::block) close_loop(start);
    }
  }

 private:
  static constexpr uint32_t done = UINT32_MAX;

  struct Mark {
    uint32_t number = 0;  // 0 until visited
    uint32_t lowest = done;
  };

  // Tarjan's strongly connected components, last first. Each ends in the block that was met first.
  std::vector<Blocks> find_components(const Blocks& roots) {
    std::vector<Blocks> components;
    Blocks open;
    std::vector<std::pair<BlockId, size_t>> path;
    uint32_t count = 0;
    const auto visit = [&](BlockId id) {
      marks_[id].number = marks_[id].lowest = ++count;
      open.push_back(id);
      path.emplace_back(id, 0);
    };
    for (const BlockId root : roots) {
      if (marks_[root].number == 0) visit(root);
      while (!path.empty()) {
        const auto [id, edge] = path.back();
        Mark& mark = marks_[id];
        if (edge < flow_.blocks[id].next.size()) {
          const BlockId next = flow_.blocks[id].next[edge];
          if (marks_[next].number == 0) {
            visit(next);
          } else {
            mark.lowest = std::min(mark.lowest, marks_[next].lowest);
            ++path.back().second;
          }
          continue;
        }
        path.pop_back();
        if (mark.lowest != mark.number) continue;
        Blocks& component = components.emplace_back();
        do {
          component.push_back(open.back());
          marks_[open.back()] = {.number = done};
          open.pop_back();
        } while (component.back() != id);
      }
    }
    return components;
  }

  Wait wait_needed_by(const Block& block) const {
    Wait wait = block.wait == WAIT_TURN ? WAIT_TURN : WAIT_NONE;
    for (const Step& step : block.steps) {
      const auto is_read = [&](Register id) { return is_read_[id]; };
      const bool is_heeded = step.writes.empty() || std::ranges::any_of(step.writes, is_read);
      if (step.poll == Poll::none || !is_heeded) continue;
      wait = std::max(wait, step.poll == Poll::likely ? WAIT_LIKELY_SPIN : WAIT_PERHAPS_SPIN);
    }
    return wait;
  }

  // Lanes that run in step must all finish one pass of a loop before any starts the next. And a
  // thread that polls must let the one that it waits for run. So such a loop ends in a wait.
  void close_loop(size_t start) {
    const std::span<const BlockId> loop = std::span(flow_.order).subspan(start);
    Wait wait = WAIT_NONE;
    uint32_t place = 0;
    for (const BlockId id : loop) {
      wait = std::max(wait, wait_needed_by(flow_.blocks[id]));
      for (const Step& step : flow_.blocks[id].steps) {
        if (step.poll != Poll::none && !step.accesses.empty()) place = step.accesses[0].place;
      }
    }
    if (wait == WAIT_NONE) return;
    const BlockId head = loop[0];
    const BlockId end = flow_.add_block();
    const BlockId again = flow_.add_block();
    marks_.resize(flow_.blocks.size(), {.number = done});
    for (const BlockId id : loop) std::ranges::replace(flow_.blocks[id].next, head, end);
    flow_.blocks[end] = {.next = {again}, .wait = wait, .place = place};
    flow_.blocks[again].next = {head};
    flow_.order.insert(flow_.order.end(), {end, again});
  }

  Flow& flow_;
  const Form form_;
  std::vector<Mark> marks_;
  std::vector<bool> is_read_;
};

}  // namespace

void order_blocks(Flow& flow, Form form) {
  shorten_jumps(flow);
  Sorter(flow, form).sort_from(0, 0);
}

}  // namespace kerna::ptx
