#include "backends/opencl/vectorizer.hpp"

#include <algorithm>

#include "os/process.hpp"

namespace kerna::opencl {
namespace {

using backend::Argument;

// A loop with a fence is not vectorised. This fence makes no code, and leaves the kernel's own
// loops and vector types as fast as they were. An empty asm would do too, but PoCL 5 aborts on one.
// With single parentheses, a cast to a vector would take the fence for one of its lanes.
constexpr const char* fence_at_each_id = R"(
#define kerna_fenced(id) ((__atomic_signal_fence(__ATOMIC_SEQ_CST), id))
#define get_global_id(axis) kerna_fenced(get_global_id(axis))
#define get_local_id(axis) kerna_fenced(get_local_id(axis))
#define get_global_linear_id() kerna_fenced(get_global_linear_id())
#define get_local_linear_id() kerna_fenced(get_local_linear_id())
)";

// Where PoCL cuts a kernel, some of its loops have no such fence, so clang's own option must turn
// the vectoriser off. PoCL lets a define through unread, and later splits it at the tabs.
constexpr const char* without_vectorizer = "-DKERNA_SCALAR\t-no-implicit-float\t-DKERNA_IS_SCALAR";
constexpr const char* require_that_option = R"(
#ifndef KERNA_IS_SCALAR
#error "Kerna cannot turn off this PoCL's vectoriser, which may give wrong results for this program."
#endif
)";

// A kernel may leave its view, so this compares whole allocations.
bool may_alias(const Argument& a, const Argument& b) {
  const auto is_raw = [](const Argument& x) {
    return x.kind == Argument::Kind::address && x.immediate[0] != 0;
  };
  if (a.kind != Argument::Kind::memory || b.kind != Argument::Kind::memory) {
    return is_raw(a) || is_raw(b);
  }
  const auto extent = [](const backend::Memory& memory) {
    const auto start = reinterpret_cast<uintptr_t>(memory.host);
    return backend::Span{start, start + memory.bytes};
  };
  const backend::Memory& x = *a.place.memory;
  const backend::Memory& y = *b.place.memory;
  if (x.buffer && y.buffer) return x.buffer == y.buffer;
  // A caller's buffer may be made over any host memory.
  return x.buffer || y.buffer || extent(x).overlaps(extent(y));
}

// LLVM unrolls the loop along a short row, and vectorises the loop over the rows instead.
bool has_row_lanes(const backend::Dim3& block) {
  constexpr uint64_t too_long_to_unroll = 32;
  return block[0] >= too_long_to_unroll || block[1] * block[2] == 1;
}

class LaunchGuard : public Launcher {
 public:
  LaunchGuard(std::unique_ptr<Launcher> vectorized, const compile::opencl::MemoryUse& use,
              std::function<std::unique_ptr<Launcher>()> make_scalar_one)
      : vectorized_(std::move(vectorized)),
        pairs_(use.must_not_alias.begin(), use.must_not_alias.end()),
        needs_row_lanes_(use.needs_row_lanes),
        make_scalar_one_(std::move(make_scalar_one)) {
    limits = vectorized_->limits;
  }

  uint32_t occupancy(uint64_t block_threads, uint64_t shared_bytes) const override {
    return vectorized_->occupancy(block_threads, shared_bytes);
  }

  void launch(cl_command_queue queue, const backend::Launch& launch, Scratch& scratch) override {
    const bool has_aliases = std::ranges::any_of(pairs_, [&](const auto& pair) {
      return may_alias(launch.arguments[pair.first], launch.arguments[pair.second]);
    });
    const bool is_proved =
        !has_aliases && (!needs_row_lanes_ || has_row_lanes(launch.geometry.block));
    (is_proved ? *vectorized_ : *scalar_.get(make_scalar_one_)).launch(queue, launch, scratch);
  }

 private:
  const std::unique_ptr<Launcher> vectorized_;
  const std::vector<compile::opencl::MemoryUse::Pair> pairs_;
  const bool needs_row_lanes_;
  const std::function<std::unique_ptr<Launcher>()> make_scalar_one_;
  Lazy<Launcher> scalar_;
};

}  // namespace

// It cuts at barriers, and puts barriers of its own into loops that all work-items run alike.
// Version 3 does that only in a kernel that has one already.
bool may_be_cut(const compile::opencl::ProgramUse& use, const Quirks& quirks) {
  const bool leaves_loops =
      quirks.leaves_loops_whole && !environment("POCL_FORCE_PARALLEL_OUTER_LOOP");
  return use.may_have_barriers || (use.may_have_loops && !leaves_loops);
}

void make_scalar(compile::ProgramText& program, bool may_be_cut) {
  const std::string_view lines = may_be_cut ? require_that_option : fence_at_each_id;
  if (may_be_cut) program.flags.emplace_back(without_vectorizer);
  program.text.insert(0, lines);
  program.added_lines += static_cast<size_t>(std::ranges::count(lines, '\n'));
}

std::unique_ptr<Launcher> guard_launches(
    std::unique_ptr<Launcher> vectorized, const compile::opencl::MemoryUse& use,
    std::function<std::unique_ptr<Launcher>()> make_scalar_one) {
  if (!depends_on_launch(use)) return vectorized;
  return std::make_unique<LaunchGuard>(std::move(vectorized), use, std::move(make_scalar_one));
}

}  // namespace kerna::opencl
