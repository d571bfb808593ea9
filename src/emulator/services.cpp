// The heap and the clock of translated kernels. CPU devices share the host's, so there is one of
// each.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "emulator/emulator.hpp"
#include "support/error.hpp"

namespace kerna::opencl {
namespace {

std::atomic<uintptr_t> heap_address = 0;

struct Moment {
  uint64_t cycle;
  std::chrono::nanoseconds time;
};

uint64_t current_cycle() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  fail(KERNA_ERROR_UNSUPPORTED, "%globaltimer is translated only for x86-64.");
#endif
}

// The best of a few readings, since the thread may be interrupted during any.
Moment current_moment() {
  Moment best{};
  for (uint64_t tries = 0, least = UINT64_MAX; tries < 8; ++tries) {
    const uint64_t before = current_cycle();
    const auto time = std::chrono::steady_clock::now().time_since_epoch();
    const uint64_t cycles = current_cycle() - before;
    if (cycles < least) best = {before + cycles / 2, time};
    least = std::min(least, cycles);
  }
  return best;
}

ptx::LaunchHeader measure_clock() {
  const Moment start = current_moment();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const Moment end = current_moment();
  const std::chrono::nanoseconds today = std::chrono::system_clock::now().time_since_epoch();
  const double rate = static_cast<double>((end.time - start.time).count()) /
                      static_cast<double>(end.cycle - start.cycle);
  const auto since_cycle_0 = static_cast<uint64_t>(static_cast<double>(end.cycle) * rate);
  return {.time_at_cycle_0 = static_cast<uint64_t>(today.count()) - since_cycle_0,
          .time_per_cycle = static_cast<uint64_t>(rate * 0x1p32)};
}

}  // namespace

backend::Span open_heap() {
  static const void* const heap = [] {
    // Its pages cost nothing until they are used.
    const void* memory = std::calloc(1, sizeof(ptx::Heap));
    if (!memory) throw std::bad_alloc();
    return memory;
  }();
  heap_address = reinterpret_cast<uintptr_t>(heap);
  return peek_heap();
}

backend::Span peek_heap() {
  const uintptr_t first = heap_address;
  return {first, first == 0 ? 0 : first + sizeof(ptx::Heap)};
}

void set_clock(ptx::LaunchHeader& header) {
  static const ptx::LaunchHeader measured = measure_clock();
  header.time_at_cycle_0 = measured.time_at_cycle_0;
  header.time_per_cycle = measured.time_per_cycle;
}

}  // namespace kerna::opencl
