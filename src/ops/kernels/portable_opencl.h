// The words of portable_cuda.h, which explains them, for OpenCL C 1.2. All are macros: a program
// that so much as holds a barrier is built without vectors on PoCL.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNA_KERNEL __kernel
#define KERNA_KERNEL_OF(threads, blocks) \
  __kernel __attribute__((reqd_work_group_size(threads, 1, 1)))
// If LLVM keeps a static function and moves a __local array's address into it, PoCL 3.1 makes that
// array a global one, which all the blocks that are running then share.
#define KERNA_FUNCTION static inline __attribute__((always_inline))
#define KERNA_GLOBAL __global
#define KERNA_SHARED __local
#define KERNA_IN_SHARED __local
#define KERNA_UNROLL _Pragma("unroll")
#define KERNA_NO_UNROLL _Pragma("unroll 1")

#define KERNA_BEGIN() ((void)0)

#define KERNA_AT(type, base, offset) ((__global type*)((base) + (offset)))

#define KERNA_THREAD ((uint)get_local_id(0))
#define KERNA_THREADS ((uint)get_local_size(0))
#define KERNA_BLOCK ((uint)get_group_id(0))
#define KERNA_BLOCKS ((uint)get_num_groups(0))
#define KERNA_GRID_THREAD ((long)get_global_id(0))
#define KERNA_GRID_THREADS ((long)get_global_size(0))

#define kerna_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define kerna_barrier_global() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define kerna_atomic_add(at, value) atomic_add(at, value)
#define kerna_atomic_max(at, value) atomic_max(at, value)
#define kerna_atomic_cas(at, expected, value) atomic_cmpxchg(at, expected, value)
#define kerna_fence() mem_fence(CLK_GLOBAL_MEM_FENCE)

#define kerna_float_bits(x) as_uint((float)(x))
#define kerna_bits_float(x) as_float((uint)(x))
#define kerna_double_bits(x) as_ulong((double)(x))
#define kerna_bits_double(x) as_double((ulong)(x))

#define kerna_popcount32(x) popcount((uint)(x))
#define kerna_leading_zeros32(x) clz((uint)(x))
#define kerna_leading_zeros64(x) ((uint)clz((ulong)(x)))
#define kerna_mul_high32(a, b) mul_hi((uint)(a), (uint)(b))
#define kerna_mul_high64(a, b) mul_hi((ulong)(a), (ulong)(b))
