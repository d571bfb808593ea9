"""All that differs between CUDA C and OpenCL C: a prelude, a few words, and the primitives.

A primitive is C in `$a` to `$d`. `$T` is the result's type, and `$SPACE` qualifies the
memory that the first operand points to. A key "name:type" serves only for that type of result.
"""

from typing import Literal, NamedTuple

from kerna._compiler.types import Scalar, Space

Language = Literal["cuda", "opencl"]


class Target(NamedTuple):
    language: Language
    prelude: str
    """What a kernel needs, and the library gives an operation."""
    helpers: str
    """What both need."""
    kernel: str
    function: str
    pointer_spaces: dict[Space, str]
    buffer_spaces: dict[Space, str]
    primitives: dict[str, str]
    requirements: dict[str, str]
    """C that a primitive needs first. On a device that lacks one, it fails and says why."""
    entry: tuple[str, ...] = ()
    """A kernel's first lines."""
    is_cpu: bool = False
    has_float64: bool = True
    stack_bytes: int = 6144
    """What a thread has for recursion."""

    def primitive(self, name: str, result: Scalar | None = None) -> str | None:
        return self.primitives.get(f"{name}:{result}") or self.primitives.get(name)

    def requirement(self, name: str, result: Scalar | None = None) -> str | None:
        return self.requirements.get(f"{name}:{result}") or self.requirements.get(name)


def _axes(name: str, text: str) -> dict[str, str]:
    return {f"{name}_{axis}": text.format(axis=axis, n=n) for n, axis in enumerate("xyz")}


def _atomics(names: str, types: str, text: str) -> dict[str, str]:
    return {
        f"atomic_{name}:{each}": text.format(name=name, Name=name.title())
        for name in names.split()
        for each in types.split()
    }


_COMMON = {
    "advance": "$a + $b",
    "address": "(long)$a",
    "where": "$a ? $b : $c",
    "from_end": "$a < 0 ? $a + $b : $a",
    # For extents, offsets and counters, which cannot overflow.
    "index_add": "$a + $b",
    "index_subtract": "$a - $b",
    "index_multiply": "$a * $b",
    "index_divide": "$a / $b",
    "fail": "kerna_fail($a, $b, $c, $d, 0, 0)",
}

# With `##`, or a name such as `tex...` or `cuda...`, NVRTC would have to read all of its headers.
_CUDA_PRELUDE = """\
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned long long ullong;
#define as_float(x) __uint_as_float(x)
#define as_double(x) __longlong_as_double(x)
#define as_uint(x) __float_as_uint(x)
#define as_ulong(x) ((ulong)__double_as_longlong(x))
__device__ inline float half_to_float(ushort h) {
  float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x;
}
// Through 32 bits: where the low byte of cvt's own result is stored, ptxas 13 converts its value.
#define k_half(from, kind, x) uint both; \\
  asm("{ .reg .b16 h; cvt.rn.f16." from " h, %1; mov.b32 %0, {h, h}; }" : "=r"(both) : kind(x)); \\
  return both >> 16
__device__ inline ushort float_to_half(float x) { k_half("f32", "f", x); }
__device__ inline ushort double_to_half(double x) { k_half("f64", "d", x); }
__device__ inline uint k_dynamic_bytes() {
  uint n; asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(n)); return n;
}
#define k_lane() ((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) & 31)
"""
_CUDA_HELPERS = """\
template <class T, class X, class Y> __device__ inline T k_pair(X x, Y y) {
  T z; z.x = x; z.y = y; return z;
}
#define k_complex(T, x, y) k_pair<T>(x, y)
"""

CUDA = Target(
    language="cuda",
    prelude=_CUDA_PRELUDE,
    helpers=_CUDA_HELPERS,
    kernel='extern "C" __global__ void',
    # A gathered launch can then be under way before the one ahead of it ends. launch_dependents
    # would start it sooner still, but costs each block of a large grid.
    entry=(
        "#if __CUDA_ARCH__ >= 900",
        'asm volatile("griddepcontrol.wait;" ::: "memory");',
        "#endif",
    ),
    function="__device__ inline",
    pointer_spaces={"global": "", "shared": "", "local": "", "constant": ""},
    buffer_spaces={"shared": "__shared__ ", "local": "", "constant": "__constant__ "},
    primitives={
        **_COMMON,
        **_axes("thread", "(int)threadIdx.{axis}"),
        **_axes("block", "(int)blockIdx.{axis}"),
        **_axes("block_size", "(int)blockDim.{axis}"),
        **_axes("grid_size", "(int)gridDim.{axis}"),
        "barrier": "__syncthreads()",
        "barrier_count": "__syncthreads_count($a)",
        "fence_block": "__threadfence_block()",
        "fence_device": "__threadfence()",
        "fence_system": "__threadfence_system()",
        "fence_report": "__threadfence_system()",
        "popcount": "__popcll($a)",
        "leading_zeros": "__clzll($a)",
        "reverse_bits": "(ulong)__brevll($a)",
        "atomic_load": "*(volatile $T*)$a",
        "atomic_cas:uint32": "atomicCAS((uint*)$a, $b, $c)",
        "atomic_cas:uint64": "atomicCAS((ullong*)$a, (ullong)$b, (ullong)$c)",
        **_atomics("add and or xor exch min max", "int32 uint32", "atomic{Name}(($T*)$a, $b)"),
        **_atomics("add and or xor exch", "int64", "atomic{Name}((ullong*)$a, (ullong)$b)"),
        **_atomics("min max", "int64", "atomic{Name}((long long*)$a, (long long)$b)"),
        **_atomics(
            "add and or xor exch min max", "uint64", "atomic{Name}((ullong*)$a, (ullong)$b)"
        ),
        **_atomics("add", "float32 float64", "atomicAdd(($T*)$a, $b)"),
        **_atomics("inc dec", "uint32", "atomic{Name}((uint*)$a, $b)"),
        "laneid": "(int)k_lane()",
        "warpsize": "32",
        "syncwarp": "__syncwarp($a)",
        "activemask": "__activemask()",
        "shfl_sync": "__shfl_sync($a, $b, $c)",
        "shfl_up_sync": "__shfl_up_sync($a, $b, $c)",
        "shfl_down_sync": "__shfl_down_sync($a, $b, $c)",
        "shfl_xor_sync": "__shfl_xor_sync($a, $b, $c)",
        "all_sync": "__all_sync($a, $b)",
        "any_sync": "__any_sync($a, $b)",
        "eq_sync": "__uni_sync($a, $b)",
        "ballot_sync": "__ballot_sync($a, $b)",
        "match_any_sync": "__match_any_sync($a, $b)",
        "nanosleep": "__nanosleep($a)",
        "grid_sync": "cooperative_groups::this_grid().sync()",
        "pointer": "(char*)$a",
        # These have no C of their own; see `tree.Callee`.
        "linking": "available",
        "recursion": "available",
    },
    requirements={"grid_sync": "#include <cooperative_groups.h>"},
)

_OPENCL_PRELUDE = """\
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#define K_ALL_MEMORY (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// OpenCL 1.2 has no fence that reaches past the block, and a lock between blocks needs one.
#if defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll)
#define k_fence(level) asm volatile("membar." level ";" ::: "memory")
#elif defined(__x86_64__) || defined(__aarch64__)
#define k_fence(level) __atomic_thread_fence(__ATOMIC_SEQ_CST)
#elif defined(K_INTERPRETED)
#define k_fence(level) mem_fence(K_ALL_MEMORY)
#elif __OPENCL_C_VERSION__ == 200 || \\
    (defined(__opencl_c_atomic_scope_device) && defined(__opencl_c_atomic_order_seq_cst))
#define k_fence(level) \\
  atomic_work_item_fence(K_ALL_MEMORY, memory_order_seq_cst, memory_scope_device)
#endif
static inline float half_to_float(ushort h) { return vload_half(0, (half*)&h); }
static inline ushort float_to_half(float x) {
  ushort h; vstore_half_rte(x, 0, (half*)&h); return h;
}
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
// Rounds to odd on the way, so that rounding twice gives what rounding once would.
static inline ushort double_to_half(double x) {
  float near = (float)x;
  uint bits = as_uint(near) - (fabs((double)near) > fabs(x));
  return float_to_half(as_float(bits | (x < near || x > near)));
}
#endif
#define k_count(result, vote) \\
  barrier(K_ALL_MEMORY); \\
  if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0) k_votes = 0; \\
  barrier(K_ALL_MEMORY); \\
  if (vote) atomic_inc(&k_votes); \\
  barrier(K_ALL_MEMORY); \\
  result = k_votes
"""
_OPENCL_HELPERS = """\
#define k_complex(T, x, y) ((T)(x, y))
// Two arrays of different types may be views of one memory. NVRTC assumes that by itself.
#define k_any(T) typedef T __attribute__((may_alias)) k_##T
k_any(short); k_any(ushort); k_any(int); k_any(uint); k_any(long); k_any(ulong); k_any(float);
#ifdef cl_khr_fp64
k_any(double);
#endif
static inline ulong k_reverse_bits(ulong x) {
  ulong reversed = 0;
  for (int i = 0; i < 64; ++i) reversed |= (x >> i & 1) << (63 - i);
  return reversed;
}
"""

_NEEDS_FENCE = """\
#ifndef k_fence
#error "threadfence orders memory between blocks, and this device's OpenCL has no such fence. \
End the kernel there and launch another, or use threadfence_block within a block."
#endif"""
_NEEDS_WIDE_ATOMICS = """\
#ifndef cl_khr_int64_base_atomics
#error "the kernel has atomics on 64-bit elements, which this device lacks \
(cl_khr_int64_base_atomics). Use an array of int32, uint32 or float32."
#endif"""

OPENCL = Target(
    language="opencl",
    prelude=_OPENCL_PRELUDE,
    helpers=_OPENCL_HELPERS,
    kernel="__kernel void",
    function="static inline",
    pointer_spaces={
        "global": "__global ",
        "shared": "__local ",
        "local": "",
        "constant": "__constant ",
    },
    buffer_spaces={"shared": "__local ", "local": "", "constant": "__constant "},
    primitives={
        **_COMMON,
        **_axes("thread", "(int)get_local_id({n})"),
        **_axes("block", "(int)get_group_id({n})"),
        **_axes("block_size", "(int)get_local_size({n})"),
        **_axes("grid_size", "(int)get_num_groups({n})"),
        "barrier": "barrier(K_ALL_MEMORY)",
        "fence_block": "mem_fence(K_ALL_MEMORY)",
        "fence_device": 'k_fence("gl")',
        "fence_system": 'k_fence("sys")',
        "fence_report": "mem_fence(K_ALL_MEMORY)",
        "popcount": "(int)popcount($a)",
        "leading_zeros": "(int)clz($a)",
        "reverse_bits": "k_reverse_bits($a)",
        "atomic_load:uint32": "atomic_add(($SPACE uint*)$a, 0)",
        "atomic_load:uint64": "atom_add(($SPACE ulong*)$a, 0)",
        "atomic_cas:uint32": "atomic_cmpxchg(($SPACE uint*)$a, $b, $c)",
        "atomic_cas:uint64": "atom_cmpxchg(($SPACE ulong*)$a, $b, $c)",
        **_atomics("add and or xor min max", "int32 uint32", "atomic_{name}(($SPACE $T*)$a, $b)"),
        **_atomics("exch", "int32 uint32", "atomic_xchg(($SPACE $T*)$a, $b)"),
        **_atomics("add", "int64 uint64", "atom_add(($SPACE $T*)$a, $b)"),
    },
    requirements={
        "fence_device": _NEEDS_FENCE,
        "fence_system": _NEEDS_FENCE,
        **_atomics("load cas add", "int64 uint64", _NEEDS_WIDE_ATOMICS),
    },
)


def needs_fence(text: str) -> bool:
    """Whether a kernel's OpenCL C orders memory between blocks."""
    return _NEEDS_FENCE in text


TARGETS: dict[str, Target] = {target.language: target for target in (CUDA, OPENCL)}

VARYING = frozenset({"thread_x", "thread_y", "thread_z", "laneid"})
"""The primitives without effects whose value differs between the threads of a block."""
