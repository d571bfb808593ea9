// The checks, as the kernel makes them. Each is a quick test against the memory that the access is
// likely to fall in. The rest is out of line, or a kernel would take ten times as long to compile.

constant struct Site sites[] = {
#include "generated/sites.h"
};

// An access of no sure origin remembers the memory that it last fell in.
struct Known {
  ulong first, size;
};
#define KNOWN(site, is_generic) known[(site) % 32 * 2 + (is_generic)]

struct Checker {
  struct Stopping* stopping;
  global uchar* memory;
  global const struct Range* further_ranges;
  struct LaunchHeader header;
  ulong shared_bytes, shared, frames, parameters;
  struct Range ranges[RANGES + 1];
  struct Known known[64];
};

#define KNOWN_BOUNDS(...) checker.KNOWN(__VA_ARGS__).first, checker.KNOWN(__VA_ARGS__).size
#define RANGE_BOUNDS(i) launch.ranges[i].first, launch.ranges[i].last - launch.ranges[i].first
#define MISSES_BOUNDS(type, at, bytes, reach, first, size) \
  ((at) % (bytes) != 0 |                                   \
   (type)((at) - (first)) >= (type)((size) < (reach) ? 0 : (size) - (reach) + 1))
#define MISSES(...) MISSES_BOUNDS(__VA_ARGS__)

#define CHECK_WITHIN(misses, ...)          \
  if (__builtin_expect(misses, 0)) {       \
    refuse(&checker, thread, __VA_ARGS__); \
    goto stopped;                          \
  }
#define CHECK_ANYWHERE(misses, ...) \
  if (__builtin_expect(misses, 0) && !is_allowed(&checker, thread, __VA_ARGS__)) goto stopped;

#if IS_HUGE
// With no optimiser, a call is less to compile than the test, and no slower.
RARE bool misses_bounds(ulong at, ulong bytes, ulong reach, ulong first, ulong size,
                        bool is_short) {
  return (at & bytes - 1) != 0 || (is_short ? MISSES_BOUNDS(uint, at, 1, reach, first, size)
                                            : MISSES_BOUNDS(ulong, at, 1, reach, first, size));
}
#undef MISSES
#define MISSES(type, ...) misses_bounds(__VA_ARGS__, sizeof(type) == 4)
#endif

// Compilers widen a load as far as its alignment allows, so a read need only start in bounds.
#define REACH(site) (site->touch == TOUCH_READ && !CHECKS_VIEWS ? 1 : site->bytes)
#define EACH(i, count)                                     \
  _Pragma("clang loop unroll(disable) vectorize(disable)") \
  for (uint i = 0; i < (count); ++i)
#define SELDOM static __attribute__((noinline, cold, minsize))

HELPER bool holds(struct Range range, ulong at, ulong reach) {
  return range.first <= at && at < range.last && reach <= range.last - at;
}

HELPER ulong distance_to(struct Range range, ulong at) {
  return at < range.first ? range.first - at + 1 : at < range.last ? 0 : at - range.last + 1;
}

HELPER void note_access(struct Checker* checker, constant struct Site* site, uint cause,
                        uint thread, ulong at, struct Range range) {
  *checker->stopping = (struct Stopping){cause,       site->place, thread,     site->touch, at,
                                         site->bytes, range.first, range.last, range.name};
}

// Finds which of the check's accesses leaves those bounds.
SELDOM void refuse(struct Checker* checker, uint thread, uint first_site, ulong at, ulong first,
                   ulong size) {
  global uchar* const memory = checker->memory;
  constant struct Site* site = sites + first_site;
  const struct Range range = {
      first, first + size,
      site->origin ? GLOBAL(ulong, checker->header.texts + 8 * site->origin) : 0};
  while (!(site->flags & SITE_IS_LAST) && at % site->bytes == 0 &&
         holds(range, at + site->offset, REACH(site)))
    ++site;
  note_access(checker, site, site->cause, thread, at + site->offset, range);
}

// The nearest to the address; all zero if there is none. Ends `gap` at those on either side.
SELDOM struct Extent find_extent(const struct Checker* checker, bool is_arena, ulong at,
                                 struct Range* gap) {
  global uchar* const memory = checker->memory;
  volatile global struct AddressMap* const map =
      &GLOBAL(struct AddressMap, checker->header.address_map);
  volatile global struct Extents* const list = is_arena ? &map->arenas : &map->blocks;
  for (;;) {
    const ulong version = map->version;
    FENCE;
    ulong low = 0, high = list->count;
    FENCE;
    global const struct Extent* const entries = &GLOBAL(struct Extent, list->entries);
    struct Extent before = {0}, after = {~0UL};
    while (low < high) {
      const ulong middle = (low + high) / 2;
      if (entries[middle].first <= at)
        low = middle + 1, before = entries[middle];
      else
        high = middle, after = entries[middle];
    }
    FENCE;
    if (version % 2 != 0 || map->version != version) continue;
    *gap = (struct Range){max(gap->first, before.end), min(gap->last, after.first)};
    return at < before.end || after.end == 0 || at - before.end < after.first - at ? before : after;
  }
}

// Of memory that is not Kerna's.
HELPER bool may_exist(ulong at) {
  if (at < NULL_BYTES || at >> ADDRESS_BITS != 0) return false;
#if defined(HAS_ASSEMBLY) && defined(__linux__) && defined(__x86_64__)
  // As is_mapped on the host, which OpenCL C has no way to call.
  enum { SYS_MINCORE = 27, NO_MEMORY = 12 };
  long result = SYS_MINCORE;
  uchar is_resident;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(at & ~4095UL), "S"(1UL), "d"(&is_resident)
                   : "rcx", "r11", "memory");
  return result != -NO_MEMORY;
#else
  return true;
#endif
}

// The global memory that allows the access; or else the nearest, for the report.
HELPER struct Range find_global(const struct Checker* checker, constant struct Site* site, ulong at,
                                uint* cause) {
  const struct Range origin = checker->ranges[site->origin ? site->origin - 1 : RANGES];
  if (holds(origin, at, REACH(site)) || origin.is_whole && !(site->flags & SITE_MAY_HAVE_MOVED))
    return origin;
  struct Range nearest = {0};
  ulong least = CHECKS_VIEWS ? ~0UL : 1 << 20;
  EACH (i, RANGES + checker->header.further_ranges) {
    const struct Range range =
        i < RANGES ? checker->ranges[i] : checker->further_ranges[i - RANGES];
    if (holds(range, at, REACH(site)) && (range.name || CHECKS_VIEWS)) return range;
    if (range.name && range.first != range.last && distance_to(range, at) < least)
      nearest = range, least = distance_to(range, at);
  }
  if (CHECKS_VIEWS) return nearest;

  // To ask the system is slow, so memory that is not Kerna's vouches for all that is near it.
  struct Range gap = {at > NULL_BYTES + (1 << 30) ? at - (1 << 30) : NULL_BYTES + 1,
                      at + (1 << 30)};
  // If the pool has handed the block out again since the launch, the array's size is forgotten.
  const struct Extent block = find_extent(checker, false, at, &gap);
  const struct Range array = {block.first,
                              block.serial > checker->header.serial ? block.end : block.last};
  if (holds(array, at, REACH(site))) return array;
  if (origin.is_whole) return origin;
  find_extent(checker, true, at, &gap);
  if (holds(gap, at, REACH(site)) && may_exist(at)) {
    if (!checker->header.keeps_to_arrays) return gap;
    const struct Range heap = {checker->header.heap, checker->header.heap + sizeof(struct Heap)};
    if (heap.first && holds(heap, at, REACH(site))) return heap;
    if (origin.first == origin.last) {
      *cause = CAUSE_HOST;
      return origin;
    }
  }
  if (origin.name && origin.first != origin.last && !(site->flags & SITE_MAY_HAVE_MOVED))
    return origin;
  return distance_to(array, at) < least ? array : nearest;
}

// An address a little outside shared or local memory was meant for it.
#define IS_NEAR(at, start, size) ((at) - (start) + 4096 < (size) + 8192)

SELDOM bool is_allowed(struct Checker* checker, uint thread, uint first_site, ulong first_at) {
  const ulong frame = checker->frames + (WAITS ? thread * FRAME_BYTES : 0);
  const bool is_generic = sites[first_site].flags & SITE_IS_GENERIC;
  const uint origin = sites[first_site].origin;
  const bool is_bound = origin && checker->ranges[origin - 1].is_whole &&
                        !(sites[first_site].flags & SITE_MAY_HAVE_MOVED);
  struct Known* const known = &checker->KNOWN(first_site, is_generic);
  for (constant struct Site* site = sites + first_site;; ++site) {
    const ulong at = first_at + site->offset;
    uint cause = CAUSE_GLOBAL;
    struct Range range = {known->first, known->first + known->size};
    const ulong workspace = checker->header.grid_workspace;
    if (FINDS_GRID && workspace && at - workspace < 8) {
      range = (struct Range){workspace, workspace + 8};
    } else if (is_bound || !is_generic) {
    } else if (!HAS_PRIVATE_FRAME && FRAME_BYTES != 0 && IS_NEAR(at, frame, FRAME_BYTES)) {
      cause = CAUSE_LOCAL, range = (struct Range){frame, frame + USED_FRAME_BYTES};
    } else if (IS_NEAR(at, checker->shared, checker->shared_bytes)) {
      cause = CAUSE_SHARED,
      range = (struct Range){checker->shared, checker->shared + checker->shared_bytes};
    } else if (EXPOSES_PARAMETERS && IS_NEAR(at, checker->parameters, SLOT_BYTES)) {
      cause = CAUSE_PARAMETER,
      range = (struct Range){checker->parameters, checker->parameters + SLOT_BYTES};
    }
    const bool is_aligned = (at & site->bytes - 1) == 0;
    if (cause == CAUSE_GLOBAL && (is_bound || !is_aligned || !holds(range, at, REACH(site)))) {
      range = find_global(checker, site, at, &cause);
    }
    if (!is_aligned || !holds(range, at, REACH(site))) {
      note_access(checker, site, cause, thread, at, range);
      return false;
    }
    // A thread's frame must not pass for the next one's, nor a raw pointer's range for all memory.
    if ((cause != CAUSE_LOCAL || !WAITS) && range.first != NULL_BYTES) {
      *known = (struct Known){range.first, range.last - range.first};
    }
    if (site->flags & SITE_IS_LAST) return true;
  }
}
