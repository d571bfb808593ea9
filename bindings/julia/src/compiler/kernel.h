// What a kernel that is compiled from Julia has, besides scalar.h.
#ifdef __OPENCL_VERSION__

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

#define J_BEGIN()
#define J_STATIC_SHARED(name, bytes) __local uint4 name[(bytes + 15) / 16]
#define J_ALL_MEMORY (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define j_thread(axis, number) ((Int32)get_local_id(number))
#define j_block(axis, number) ((Int32)get_group_id(number))
#define j_block_size(axis, number) ((Int32)get_local_size(number))
#define j_grid_size(axis, number) ((Int32)get_num_groups(number))
#define j_swap_if32(space, at, old, value) atomic_cmpxchg((space uint*)at, old, value)
#define j_swap_if64(space, at, old, value) atom_cmpxchg((space ulong*)at, old, value)

// OpenCL 1.2 has no fence that reaches past the block.
#define j_fence_block() mem_fence(J_ALL_MEMORY)
#if defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll)
#define j_fence() asm volatile("membar.gl;" ::: "memory")
#define j_fence_system() asm volatile("membar.sys;" ::: "memory")
#else
#define j_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define j_fence_system() j_fence()
#endif
#define j_fence_report() j_fence_block()

// The rounds of a kernel with barriers. In each, the threads say in shared memory whether any is
// left, and count their votes. Three places take turns, so that the next round's can be cleared
// while slow threads still read the last round's.
#define J_ROUND_VARIABLES              \
  __local int j_left[3], j_votes[3];   \
  int j_stop = 0, j_turn = 0, j_count; \
  int j_goes_on, j_is_first = (get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0
#define J_FIRST_ROUND()                       \
  if (j_is_first) j_left[0] = j_votes[0] = 0; \
  barrier(J_ALL_MEMORY)
#define J_VOTE(vote) \
  if (vote) atomic_inc(&j_votes[j_turn])
#define J_END_ROUND()                                                       \
  if (j_stop > 0) j_left[j_turn] = 1;                                       \
  if (j_is_first) j_left[(j_turn + 1) % 3] = j_votes[(j_turn + 1) % 3] = 0; \
  barrier(J_ALL_MEMORY);                                                    \
  j_goes_on = j_left[j_turn], j_count = j_votes[j_turn], j_turn = (j_turn + 1) % 3

#else

// The kernel may be started while the one before it still runs.
#if __CUDA_ARCH__ >= 900
#define J_BEGIN() asm volatile("griddepcontrol.wait;" ::: "memory")
#else
#define J_BEGIN()
#endif
#define J_STATIC_SHARED(name, bytes) __shared__ __align__(16) char name[bytes]

#define j_thread(axis, number) ((Int32)threadIdx.axis)
#define j_block(axis, number) ((Int32)blockIdx.axis)
#define j_block_size(axis, number) ((Int32)blockDim.axis)
#define j_grid_size(axis, number) ((Int32)gridDim.axis)
#define j_swap_if32(space, at, old, value) atomicCAS((UInt32*)at, old, value)
#define j_swap_if64(space, at, old, value) atomicCAS((UInt64*)at, old, value)

#define j_fence_block() __threadfence_block()
#define j_fence() __threadfence()
#define j_fence_system() __threadfence_system()
#define j_fence_report() __threadfence_system()

J_FUNCTION Int32 j_lane() {
  Int32 lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

#endif

// Fills in a kerna_report, unless another thread was first. Threads and blocks count from 1. The
// report is in host memory, where an atomic from each of a million threads would take long.
J_FUNCTION void j_fail(J_GLOBAL void* report, Int32 failure, Int64 a, Int64 b, Int64 c, Int64 d) {
  volatile J_GLOBAL UInt32* words = (volatile J_GLOBAL UInt32*)report;
  volatile J_GLOBAL Int64* numbers = (volatile J_GLOBAL Int64*)(words + 8);
  if (words[0] != 0 || j_swap_if32(J_GLOBAL, report, 0u, 1u) != 0) return;
  words[2] = j_thread(x, 0) + 1, words[3] = j_thread(y, 1) + 1, words[4] = j_thread(z, 2) + 1;
  words[5] = j_block(x, 0) + 1, words[6] = j_block(y, 1) + 1, words[7] = j_block(z, 2) + 1;
  numbers[0] = a, numbers[1] = b, numbers[2] = c, numbers[3] = d;
  j_fence_report();
  words[1] = failure;
}
