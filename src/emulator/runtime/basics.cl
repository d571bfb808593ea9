// What both forms of kernel start with: the first argument, the address spaces and the arithmetic.

#include "generated/constants.h"
#include "ptx/interface.h"

#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define HELPER static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))

#define MAY_ALIAS(type) typedef type __attribute__((may_alias)) any_##type;
#define MAY_ALL_ALIAS(type) MAY_ALIAS(type) MAY_ALIAS(type##2) MAY_ALIAS(type##4) MAY_ALIAS(type##8)
MAY_ALL_ALIAS(uchar)
MAY_ALL_ALIAS(ushort)
MAY_ALL_ALIAS(uint)
MAY_ALL_ALIAS(ulong)
MAY_ALIAS(int)
MAY_ALIAS(float)
MAY_ALIAS(double)

struct Launch {
  struct LaunchHeader header;
  ulong slots[SLOT_BYTES / 8 + 1];
#if RANGES
  struct Range ranges[RANGES];
#endif
};

// `memory` is null, but the compiler does not know. It can follow an offset from a pointer through
// a loop, and cannot follow an integer that is cast to one.
#define GLOBAL(type, at) (*(global type*)(memory + (at)))
#define PARAMETER(type, at) (*(type*)((uchar*)launch.slots + (at)))
#define VARIABLE_ADDRESS(slot) PARAMETER(any_ulong, slot)
#if HAS_PRIVATE_FRAME
#define LOCAL(type, at) (*(type*)((uchar*)frame + (at)))
#define DECLARE_FRAME ulong frame[FRAME_BYTES / 8 + 1] __attribute__((aligned(32)));
#define IS_LOCAL(at) false
#else
#define LOCAL(type, at) (*(global type*)(frame + (at)))
#define DECLARE_FRAME global uchar* const frame = frames + (WAITS ? thread * FRAME_BYTES : 0);
#define IS_LOCAL(at) ((at) - (ulong)frame < FRAME_BYTES)
#endif
#define IS_GLOBAL(at) (!IS_SHARED(at) && !IS_LOCAL(at))
#define SHARED_BYTES (STATIC_SHARED_BYTES + launch.header.dynamic_shared_bytes)
#define LANE ((uint)thread & 31)

#include "emulator/runtime/integers.cl"
// These build on those.
#include "emulator/runtime/floats.cl"
