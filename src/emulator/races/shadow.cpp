#include "emulator/races/shadow.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace kerna::races {
namespace {

// Fresh memory from the system costs more than all the checks that use it, so some is kept.
class CellPool {
 public:
  Cell* take(unsigned shift) {
    const std::lock_guard lock(mutex_);
    std::vector<Cell*>& list = lists_.at(shift);
    if (list.empty()) return new Cell[page_bytes >> shift];
    Cell* const cells = list.back();
    list.pop_back();
    kept_ -= page_bytes >> shift;
    return cells;
  }

  void give(Cell* cells, unsigned shift) {
    const std::lock_guard lock(mutex_);
    if (kept_ >= max_kept) return delete[] cells;
    lists_[shift].push_back(cells);
    kept_ += page_bytes >> shift;
  }

 private:
  static constexpr uint64_t max_kept = (256 << 20) / sizeof(Cell);

  std::mutex mutex_;
  std::array<std::vector<Cell*>, 6> lists_;
  uint64_t kept_ = 0;
};

// Kernels may still be running while the process exits.
CellPool& pool() {
  static auto* const one = new CellPool;
  return *one;
}

}  // namespace

Page::~Page() {
  if (cells_) pool().give(cells_, shift_);
}

void Page::make_cells_for(unsigned shift) {
  Cell* const finer = pool().take(shift);
  if (cells_) {
    for (uint64_t i = 0; i < page_bytes >> shift; ++i) finer[i] = cells_[i >> (shift_ - shift)];
    pool().give(cells_, shift_);
  } else {
    std::fill_n(finer, page_bytes >> shift, Cell{});
  }
  cells_ = finer;
  shift_ = shift;
}

}  // namespace kerna::races
