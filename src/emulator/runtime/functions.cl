// The functions of a large kernel, whose code uses the same names as that in run_blocks.

#define EACH_IN_ROW(X)     \
  X(global uchar*, memory) \
  X(global uchar*, own)    \
  X(global uchar*, frames) \
  X(ulong, WORKER)         \
  X(ulong, WORKERS)        \
  X(uint, size_x)          \
  X(uint, size_y)          \
  X(uint, size_z)          \
  X(uint, block_x)         \
  X(uint, block_y)         \
  X(uint, block_z)         \
  X(uint, thread_y)        \
  X(uint, thread_z)        \
  X(long, row)             \
  X(int, first_x)          \
  X(int, last_x)
#define AS_MEMBER(type, name) type name;
#define AS_VALUE(type, name) name,
#define AS_LOCAL(type, name) type const name = here->name;
struct Row {
  EACH_IN_ROW(AS_MEMBER)
  void *stopping_pointer, *checker_pointer;
};

#if CAN_STOP
#define STOPPING_POINTER &stopping
#define ON_STOP goto stopped;
#else
#define STOPPING_POINTER 0
#define ON_STOP
#endif
#if CHECKS
#define CHECKER_POINTER &checker
#else
#define CHECKER_POINTER 0
#endif

#define FUNCTION(type, name, ...)                                          \
  RARE UNOPTIMIZED type name(const struct Launch* restrict launch_pointer, \
                             const struct Row* restrict here, ##__VA_ARGS__)
#define BEGIN_FUNCTION                               \
  EACH_IN_ROW(AS_LOCAL)                              \
  global uchar* const parameters = own + TEAM_BYTES; \
  global uchar* const shared = own + SHARED_OFFSET;  \
  global struct Team* const team = (global struct Team*)own;

// Runs a region for a row of threads.
#define REGION_FUNCTION(name) FUNCTION(long, name)
#define BEGIN_REGION BEGIN_FUNCTION ushort in_any = 0, in_all = ENDED;
#define END_REGION                    \
  return (long)in_any << 16 | in_all; \
  stopped:                            \
  return -1;
#define CALL_REGION(name)                                                                \
  {                                                                                      \
    const struct Row here = { EACH_IN_ROW(AS_VALUE) STOPPING_POINTER, CHECKER_POINTER }; \
    const long reached = name(&launch, &here);                                           \
    if (reached < 0) {                                                                   \
      ON_STOP                                                                            \
    }                                                                                    \
    in_any |= reached >> 16, in_all &= reached;                                          \
  }

// Runs a part of a region for one thread.
#define HAS_LEFT 0x80000000
#define HAS_STOPPED 0xFFFFFFFF
#define PART_FUNCTION(name) FUNCTION(uint, name, ulong* restrict kept, int x, uint from)
#define BEGIN_PART BEGIN_FUNCTION BEGIN_THREAD
#define END_PART          \
  return HAS_LEFT | next; \
  stopped:                \
  return HAS_STOPPED;
#define CALL_PART(name)                         \
  to = name(launch_pointer, here, kept, x, to); \
  continue;
#define LEAVE_PARTS                    \
  if (to == HAS_STOPPED) goto stopped; \
  next = to;                           \
  break;

#define launch (*launch_pointer)
#define stopping (*(struct Stopping*)here->stopping_pointer)
#define checker (*(struct Checker*)here->checker_pointer)

#include "generated/functions.cl"

#undef launch
#undef stopping
#undef checker
