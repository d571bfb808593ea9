// What translated kernels share with the host. It is compiled both as C++ and as OpenCL C.
#ifndef KERNA_PTX_INTERFACE_H
#define KERNA_PTX_INTERFACE_H

#ifdef __cplusplus
#include <cstdint>

namespace kerna::ptx {

using ushort = uint16_t;
using uint = uint32_t;
using ulong = uint64_t;
#endif

enum { NULL_BYTES = 1 << 16, ADDRESS_BITS = 48 };
enum {
  MAX_BLOCK_THREADS = 1024,
  MAX_SEATS = 16384,
  REPORT_TEXT_BYTES = 1024,
  PRINT_BYTES = 1 << 24,
  HEAP_BYTES = 1 << 28
};

struct LaunchHeader {
  uint grid[3];
  uint block[3];
  uint dynamic_shared_bytes;
  uint blocks_per_claim;
  uint proven_regions;  // a bit for each that needs no checks
  uint further_ranges;  // how many the kernel's last argument has
  uint seats;           // one for each block, if they take turns (see residents.cl); or else 0
  ushort is_cooperative;
  ushort keeps_to_arrays;  // so memory that is not Kerna's is out of bounds
  ulong grid_workspace;    // the kernel puts its address here, if the launch is cooperative
  ulong worker_bytes;      // of scratch memory, for each work-item or seat
  ulong frames_offset;     // within those
  ulong reports;           // the address of the Reports
  ulong texts;             // the address of C strings: the kernel's signature, then its places
  ulong heap;              // its address
  ulong textures;          // the address of the table of TextureViews
  ulong address_map;       // its address
  ulong detector;          // the address of its Hooks, if the kernel looks for races
  ulong serial;            // of the last array that was made before the launch
  ulong time_at_cycle_0;   // in nanoseconds
  ulong time_per_cycle;    // in nanoseconds, times 2 to the 32nd
};

// The start of scratch memory. All zero between launches.
struct Claims {
  uint next;
  uint finished_workers;
  uint is_stopped;
  uint fewest_grid_syncs;  // of the blocks that have ended, inverted
  uint padding[28];
  uint grid_workspace[32];  // of cooperative groups, whose barrier is the second word
  uint seats[MAX_SEATS];
};

// Memory that a checked kernel may touch.
struct Range {
  ulong first;
  ulong last;
  ulong name;      // the address of a C string; null unless it is an argument or a variable
  ulong is_whole;  // so an address that is computed from it must stay within it
};

// A block of the pool, whose array ends at `last`; or an arena that holds such blocks.
struct Extent {
  ulong first;
  ulong last;
  ulong end;
  ulong serial;  // of the array
};

struct Extents {
  ulong count;
  ulong entries;  // the address of that many, in rising order
};

// Kernels read it while the host changes it, as a seqlock: `version` is odd during a change.
struct AddressMap {
  ulong version;
  struct Extents blocks;
  struct Extents arenas;
};

// Two functions of the host's, which take this struct's address and three numbers.
struct Hooks {
  ulong on_probe;  // its index, the thread, and the address that it is about to use
  ulong on_event;  // an Event, and what that lists
};

enum Event {
  EVENT_START,      // the address of the Claims
  EVENT_RUN_BLOCK,  // its index, and the address of its scratch memory
  EVENT_END_BLOCK,
  EVENT_SYNC_BLOCK,
  EVENT_ARRIVE,      // a barrier that is not for all, and a warp
  EVENT_PASS,        // such a barrier, and a bit for each warp that waited
  EVENT_SYNC_LANES,  // a warp, and a bit for each lane
  EVENT_EXCHANGE,    // likewise
  EVENT_RENEW,       // an address, and the bytes there that the runtime hands out or writes
  EVENT_STOP,        // for a cause of the kernel's own
  EVENT_FINISH
};

enum Cause {
  CAUSE_DESCRIBED,  // by the host
  CAUSE_TRAP,
  CAUSE_ASSERT,
  CAUSE_DEADLOCK,
  CAUSE_GRID_DEADLOCK,
  CAUSE_STACK,
  CAUSE_TARGET,
  CAUSE_TEXTURE,
  CAUSE_FETCH,
  CAUSE_SURFACE,
  CAUSE_FREE,
  CAUSE_GLOBAL,  // from here on, a bad access
  CAUSE_HOST,
  CAUSE_SHARED,
  CAUSE_LOCAL,
  CAUSE_PARAMETER
};
enum Touch { TOUCH_READ, TOUCH_WRITE, TOUCH_UPDATE };

// What a thread waits for at the end of a block of code. The scheduler relies on their order.
enum Wait {
  WAIT_NONE,
  WAIT_TURN,            // nothing: the lanes of a warp that are furthest behind go first
  WAIT_PERHAPS_SPIN,    // likewise at the end of a loop that polls, so others must get a turn too
  WAIT_LIKELY_SPIN,     // the same, where they need it sooner
  WAIT_LANES,           // the lanes in its mask
  WAIT_WARP,            // all 32 lanes, at this very point
  WAIT_BLOCK,           // barrier 0, with all threads
  WAIT_BARRIER,         // any other barrier
  WAIT_BARRIER_ARRIVE,  // only its own warp
};

// What the threads that waited together then learn from one another.
enum Exchange {
  EXCHANGE_NONE,
  EXCHANGE_SHUFFLE,
  EXCHANGE_BALLOT,
  EXCHANGE_MATCH,
  EXCHANGE_SUM,
  EXCHANGE_MINIMUM,
  EXCHANGE_OR,
  EXCHANGE_XOR,
  EXCHANGE_MATRIX
};

// Of a matrix. The factors that are floats come first.
enum Element {
  ELEMENT_F16,
  ELEMENT_BF16,
  ELEMENT_TF32,
  ELEMENT_E4M3,
  ELEMENT_E5M2,
  ELEMENT_F32,
  ELEMENT_F64,
  ELEMENT_S32,
  ELEMENT_S8,
  ELEMENT_U8,
  ELEMENT_S4,
  ELEMENT_U4,
  ELEMENT_B1
};
enum MatrixKind {
  MATRIX_PRODUCT,
  MATRIX_QUAD_PRODUCTS,
  MATRIX_FROM_ROWS,
  MATRIX_TO_ROWS,
  MATRIX_TRANSPOSE
};
// The first four are the roundings of floats.cl.
enum MatrixMode { MODE_PLAIN, MODE_TO_ZERO, MODE_DOWN, MODE_UP, MODE_SATURATE, MODE_XOR };

// The registers for 8 by 8 elements of d = a b + c. A move goes from `a` to `b`. The translator
// has their numbers here, and a kernel their offsets in the saved state.
struct MatrixTile {
  uint a[4], b[4], c[2], d[2];
};

// What a tensor core does with a warp's registers.
struct MatrixOperation {
  uint kind;
  uint a, b, c, d;  // their Elements
  uint
      mode;  // or whether a move transposes; or for quads, a bit for each factor that is by columns
  uint tile_count;
  uint depth;  // a tile's registers of each factor; or the matrices that are moved
  uint steps;  // in which the hardware adds them, rounding after each
  struct MatrixTile tiles[4];
};

// What is constant about a checked access.
struct Site {
  uint place;
  uint origin;  // one more than the index of a Range, or the place of a shared variable's name
  int offset;   // from the first access of its check
  uint bytes;
  uint touch;
  uint cause;
  uint flags;
};
enum { SITE_IS_LAST = 1, SITE_IS_GENERIC = 2, SITE_MAY_HAVE_MOVED = 4 };

// Why a kernel stopped. It has copies of its texts, since it may outlive the kernel.
struct Stop {
  uint cause;
  uint touch;
  uint block[3];
  uint thread[3];
  ulong address;
  ulong bytes;  // of the access; or the line of the assertion
  ulong first;  // of the nearest memory
  ulong last;
  char signature[REPORT_TEXT_BYTES];
  char place[REPORT_TEXT_BYTES];
  char subject[REPORT_TEXT_BYTES];  // the nearest memory's name, or the assertion
  char description[8 * REPORT_TEXT_BYTES];
};

// What a device's kernels have to tell the host. A call of printf leaves its format, then 8 bytes
// for each number and a copy of each string.
struct Reports {
  uint lock;
  uint has_news;
  uint has_stop;
  uint dropped_prints;
  ulong printed_bytes;
  struct Stop stop;
  char printed[PRINT_BYTES];
};

// What malloc hands out. Each piece has a power of two of bytes, and follows a header of 16.
struct Heap {
  uint lock;
  ulong used;
  ulong freed[32];  // for each size, a list of pieces
  ulong words[HEAP_BYTES / 8];
};

#ifdef __cplusplus
}  // namespace kerna::ptx
#endif

#endif
