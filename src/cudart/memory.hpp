// The look-up from a program's pointers to the arrays behind them.
#pragma once

#include <memory>

#include "device.hpp"

namespace kerna::cudart {

using Bytes = Array<uint8_t>;

struct Allocation {
  enum class Kind { device, managed, pinned, registered, imported };

  // "the 400 bytes from cudaMalloc at vadd.cu:9"
  std::string describe() const;
  bool is_on_host() const { return kind == Kind::pinned || kind == Kind::registered; }

  Kind kind;
  std::string origin;  // the function that made it, or the variable's name
  Bytes bytes;
  unsigned flags = 0;
  bool is_variable = false;
  bool is_graphs = false;
  CallSite site = CallSite::here();
  uint8_t* start = reinterpret_cast<uint8_t*>(bytes.native().address);
  size_t size = bytes.size();
  std::shared_ptr<void> keepsake;  // which ends with it
  std::unique_ptr<SharedBytes> exported;
};

// New memory of the kind device, managed or pinned, which is not yet live.
std::shared_ptr<Allocation> allocate(Allocation::Kind kind, size_t size,
                                     const char* origin = __builtin_FUNCTION());

// A live allocation is the program's until it frees it. Any other lasts as long as its owner, such
// as a graph or a module, and can be found meanwhile.
void add_findable(const std::shared_ptr<Allocation>& allocation);
void* make_live(const std::shared_ptr<Allocation>& allocation);
bool is_live(const Allocation& allocation);
void end_life(const Allocation& allocation);

// The allocation that the address lies in; null if there is none.
std::shared_ptr<Allocation> find_allocation(const void* address);
std::vector<std::shared_ptr<Allocation>> all_allocations();

// The allocation that starts there and may be freed as one of those kinds. Fails if there is none.
std::shared_ptr<Allocation> allocation_to_free(const void* start,
                                               std::initializer_list<Allocation::Kind> kinds);

// Waits for the device, and frees that.
void free_now(void* start, std::initializer_list<Allocation::Kind> kinds);

// For an address in no allocation: "is null", "was freed at vadd.cu:30", and so on.
std::string describe_stray(const void* address);

// A view of `count` bytes. Fails unless they lie in one allocation. `role` is as "the source".
Bytes view_bytes(const void* start, size_t count, const char* role);

}  // namespace kerna::cudart
