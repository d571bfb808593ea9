// The words in which Kerna's kernels are written, for CUDA C. portable_opencl.h has the same ones.
//
//   KERNA_KERNEL void twice(KERNA_GLOBAL char* base, long offset, long count) {
//     KERNA_BEGIN();
//     const long i = KERNA_GRID_THREAD;
//     if (i < count) KERNA_AT(float, base, offset)[i] *= 2;
//   }
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define KERNA_KERNEL extern "C" __global__
// A kernel for blocks of exactly so many threads, with registers for that many blocks at a time.
#define KERNA_KERNEL_OF(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks)
#define KERNA_FUNCTION static __device__ __forceinline__
#define KERNA_GLOBAL             // what a pointer to an array points to
#define KERNA_SHARED __shared__  // declares a block's memory, in a kernel's outermost scope
#define KERNA_IN_SHARED          // what a pointer to that points to
#define KERNA_UNROLL _Pragma("unroll")
#define KERNA_NO_UNROLL _Pragma("unroll 1")

// Every kernel starts with this, before it touches memory, since it may be launched while the one
// before it still runs. Never mark a pointer as restrict: its loads could move above this wait.
#if __CUDA_ARCH__ >= 900
#define KERNA_BEGIN() \
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory")
#else
#define KERNA_BEGIN() ((void)0)
#endif

// The elements that start `offset` bytes from `base`. The type may have a const.
#define KERNA_AT(type, base, offset) ((type*)((base) + (offset)))

#define KERNA_THREAD ((uint)threadIdx.x)
#define KERNA_THREADS ((uint)blockDim.x)
#define KERNA_BLOCK ((uint)blockIdx.x)
#define KERNA_BLOCKS ((uint)gridDim.x)
#define KERNA_GRID_THREAD ((long)blockIdx.x * blockDim.x + threadIdx.x)
#define KERNA_GRID_THREADS ((long)gridDim.x * blockDim.x)

// All of a block's threads must reach it. It orders their shared memory; the second, arrays too.
#define kerna_barrier() __syncthreads()
#define kerna_barrier_global() __syncthreads()

// On a uint, in an array or in shared memory. Each gives the old value.
#define kerna_atomic_add(at, value) atomicAdd(at, value)
#define kerna_atomic_max(at, value) atomicMax(at, value)
#define kerna_atomic_cas(at, expected, value) atomicCAS(at, expected, value)
// Orders a thread's stores to arrays. On OpenCL, only its own block is sure to see that order.
#define kerna_fence() __threadfence_system()

#define kerna_float_bits(x) __float_as_uint(x)
#define kerna_bits_float(x) __uint_as_float(x)
#define kerna_double_bits(x) ((ulong)__double_as_longlong(x))
#define kerna_bits_double(x) __longlong_as_double((long long)(x))

#define kerna_popcount32(x) ((uint)__popc(x))
#define kerna_leading_zeros32(x) ((uint)__clz((int)(x)))
#define kerna_leading_zeros64(x) ((uint)__clzll((long long)(x)))
#define kerna_mul_high32(a, b) __umulhi(a, b)
#define kerna_mul_high64(a, b) ((ulong)__umul64hi(a, b))
