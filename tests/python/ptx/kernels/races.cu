// Each case is right if `fixed`, and otherwise lacks one barrier, fence or atomic. A comment that
// is the case's name marks each line that its report must give.
#define FIRST_PLUS_THIRD "{ .reg .b32 a, b, c, d; ld.v4.u32 {a, b, c, d}, [%1]; add.u32 %0, a, c; }"
#define CASE(name) if (which == name)
enum {
  neighbours,
  reused_tile,
  tree_sum,
  left_early,
  same_value,
  bytes,
  wide_and_narrow,
  last_writes,
  late_warp,
  between_blocks,
  lost_update,
  peek,
  swap_loop,
  swapped_early,
  reset_counter,
  narrow_scope,
  cleared_bins,
  widened_load,
  unwritten_shared,
  unwritten_counter,
  unwritten_factor,
  unwritten_term
};
enum {
  warp_sync,
  half_warp,
  shuffle,
  volatile_warp,
  named_barrier,
  counted_vote,
  last_block,
  fenced_by_all,
  lock_release,
  lock_acquire,
  block_lock,
  narrow_fence,
  relayed_flag
};

__device__ __forceinline__ void raise_to(float* most, float value) {
  for (float old = *most; old < value;) {
    const int expected = __float_as_int(old);
    old = __int_as_float(atomicCAS(reinterpret_cast<int*>(most), expected, __float_as_int(value)));
  }
}

// Threads wait only at __syncthreads(). Launch 3 blocks of 64, with `data` all zero.
extern "C" __global__ void barriers(int* data, int* out, int which, bool fixed) {
  __shared__ __align__(16) int tile[64];
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
  CASE(neighbours) {
    tile[t] = i;  // neighbours
    if (fixed) __syncthreads();
    out[i] = tile[63 - t] + 1;  // neighbours
  }
  CASE(reused_tile) {
#pragma unroll 1
    for (int pass = 0; pass < 2; ++pass) {
      tile[t] = pass + i;  // reused_tile
      __syncthreads();
      out[i] += tile[t ^ 32];  // reused_tile
      if (fixed) __syncthreads();
    }
  }
  CASE(tree_sum) {
    tile[t] = t * 3;
    __syncthreads();
#pragma unroll 1
    for (int width = 32; width > 0; width /= 2) {
      if (t < width) tile[t] += tile[t + width];  // tree_sum
      if (fixed || width > 2) __syncthreads();
    }
  }
  CASE(left_early) {
    tile[t] = i * 5;  // left_early
    if (t >= 40) return;
    if (fixed) __syncthreads();
    out[i] = tile[t + 1] * 7;  // left_early
  }
  CASE(same_value) {
    if (!fixed || i == 0) data[1] = 0;  // same_value
  }
  CASE(bytes) {
    reinterpret_cast<char*>(data)[fixed || i != 9 ? i : 6] = 1;  // bytes
  }
  CASE(wide_and_narrow) {
    if (t == 0) reinterpret_cast<int4*>(tile)[0] = {1, 2, 3, i};  // wide_and_narrow
    if (fixed) __syncthreads();
    if (t == 1) out[i] = reinterpret_cast<short*>(tile)[7];  // wide_and_narrow
  }
  CASE(last_writes) {
    out[i] = data[fixed ? blockIdx.x : 0] ^ 9;  // last_writes
    __syncthreads();
    if (i == 128) data[fixed ? 2 : 0] = 4;  // last_writes
  }
  CASE(late_warp) {
    out[i] = data[blockIdx.x] - 2;  // late_warp
    if (fixed) __syncthreads();
    if (t == 63) data[blockIdx.x] = 11;  // late_warp
  }
  CASE(between_blocks) {
    data[i] = i + 13;  // between_blocks
    __syncthreads();
    out[i] = data[fixed ? i ^ 1 : (i + 64) % 192] << 1;  // between_blocks
  }
  CASE(lost_update) {
    if (t == 0) fixed ? atomicAdd(data + 2, 1) : data[2] += 3;  // lost_update
  }
  CASE(peek) {
    atomicMax(data + 3, i);                                          // peek
    if (i == 191) out[0] = fixed ? atomicOr(data + 3, 0) : data[3];  // peek
  }
  CASE(swap_loop) {
    float* const most = reinterpret_cast<float*>(data) + blockIdx.x;
    raise_to(most, i);
    if (fixed) __syncthreads();
    if (t == 1) out[i] = *most * 21;  // swap_loop
  }
  CASE(swapped_early) {
    if (t == 0) tile[0] = 0;  // swapped_early
    if (fixed) __syncthreads();
    raise_to(reinterpret_cast<float*>(tile), i);
  }
  CASE(reset_counter) {
    if (atomicAdd(data + 4, 1) == (fixed ? 191 : 100)) data[4] = -200;  // reset_counter
  }
  CASE(narrow_scope) {
    atomicAdd_block(data + (fixed ? blockIdx.x : 0), 1);  // narrow_scope
  }
  CASE(cleared_bins) {
    tile[t] = 0;  // cleared_bins
    if (fixed) __syncthreads();
    atomicAdd(tile + t / 2, 1);  // cleared_bins
  }
  CASE(widened_load) {
    if (i == 0) data[fixed ? 3 : 2] = 19;                                   // widened_load
    if (i == 1) asm volatile(FIRST_PLUS_THIRD : "=r"(out[0]) : "l"(data));  // widened_load
  }
  CASE(unwritten_shared) {
    if (fixed || t != 17) tile[t] = i - 17;
    __syncthreads();
    out[i] = tile[t ^ 1];  // unwritten_shared
  }
  CASE(unwritten_term) {
    if (t < 2) tile[t] = i;
    __syncthreads();
    int sum = t;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (k < data[0] + (fixed ? 2 : 3)) sum += tile[k];  // unwritten_term
    }
    out[i] = sum;
  }
  CASE(unwritten_factor) {
    int value = out[i];
    if (data[0] == fixed) value = value * tile[9] + tile[9];  // unwritten_factor
    out[i] = value;
  }
  CASE(unwritten_counter) {
    if (t == 0 && (fixed || blockIdx.x != 1)) tile[5] = 0;
    __syncthreads();
    atomicAdd(tile + 5, 2);  // unwritten_counter
  }
}

// Launched likewise.
extern "C" __global__ void flags(int* data, int* out, int which, bool fixed) {
  __shared__ int tile[64];
  __shared__ bool is_last;
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
  volatile int* const flag = data;
  CASE(warp_sync) {
    tile[t] = i;  // warp_sync
    __syncwarp();
    out[i] = tile[t ^ (fixed ? 1 : 32)] + 1;  // warp_sync
  }
  CASE(half_warp) {
    tile[t] = i + 2;  // half_warp
    __syncwarp(0xFFFFu << (t & 16));
    out[i] = tile[t ^ (fixed ? 8 : 16)] * 3;  // half_warp
  }
  CASE(shuffle) {
    tile[t] = i + 4;  // shuffle
    const int other = __shfl_xor_sync(~0u, t, 1);
    if (fixed) __syncwarp();
    out[i] = tile[other] * 5;  // shuffle
  }
  CASE(volatile_warp) {
    tile[t] = i + 6;  // volatile_warp
    if (fixed) __syncthreads();
    volatile int* const in_step = tile;
#pragma unroll 1
    for (int width = 32; width > 0 && t < 32; width /= 2) {
      in_step[t] += in_step[t + width];  // volatile_warp
    }
  }
  CASE(named_barrier) {
    if (t < 32) {
      if (!fixed) asm volatile("bar.arrive 1, 64;" ::: "memory");
      tile[t] = i + 8;  // named_barrier
      if (fixed) asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      out[i] = tile[t - 32] * 7;  // named_barrier
    }
  }
  CASE(counted_vote) {
    tile[t] = i + 10;  // counted_vote
    const int count = fixed ? __syncthreads_count(t < 5) : 5;
    out[i] = tile[count] * 9;  // counted_vote
  }
  CASE(last_block) {
    if (t == 0) {
      data[8 + blockIdx.x] = i;  // last_block
      if (fixed) __threadfence();
      is_last = atomicAdd(data, 1) == 2;
    }
    __syncthreads();
    if (is_last && t < 3) out[t] = data[8 + t] * 11;  // last_block
  }
  CASE(fenced_by_all) {
    out[i] = i + 12;  // fenced_by_all
    if (fixed) __threadfence();
    __syncthreads();
    if (t == 0) is_last = atomicAdd(data, 1) == 2;
    __syncthreads();
    if (is_last) data[8 + t] = out[70] + 1;  // fenced_by_all
  }
  if (which == lock_release || which == lock_acquire) {
    while (atomicCAS(data, 0, 1) != 0) {
    }
    if (fixed || which != lock_acquire) __threadfence();
    out[0] += i;  // lock_release lock_acquire
    if (fixed || which != lock_release) __threadfence();
    atomicExch(data, 0);
  }
  CASE(block_lock) {
    if (t < 2) tile[t] = 0;
    __syncthreads();
    while (atomicCAS(tile, 0, 1) != 0) {
    }
    __threadfence_block();
    tile[1] += i;  // block_lock
    if (fixed) __threadfence_block();
    atomicExch(tile, 0);
  }
  CASE(narrow_fence) {
    if (i == 64) {
      out[0] = 14;  // narrow_fence
      fixed ? __threadfence() : __threadfence_block();
      *flag = 1;
    } else if (i == 0) {
      while (*flag == 0) {
      }
      __threadfence();
      out[1] = out[0] * 13;  // narrow_fence
    }
  }
  CASE(relayed_flag) {
    if (i == 5) out[0] = 16;  // relayed_flag
    __syncthreads();
    if (t == 0) {
      while (*flag != blockIdx.x) {
      }
      if (fixed || blockIdx.x != 1) __threadfence();
      *flag = blockIdx.x + 1;
    }
    __syncthreads();
    if (i == 130) out[1] = out[0] * 15;  // relayed_flag
  }
}

struct Padded {
  char letter;
  double number;
  short count;
};

extern "C" __global__ void pad(Padded* made, Padded* copied, bool is_copy) {
  const int t = threadIdx.x;
  if (is_copy) {
    copied[t] = made[t];
  } else {
    made[t].letter = t, made[t].number = t, made[t].count = t;
  }
}

extern "C" __global__ void twice(const float* in, float* out) {
  out[threadIdx.x] = 2 * in[threadIdx.x];  // twice
}

extern "C" __global__ void churn(int* out) {
  int* const piece = static_cast<int*>(malloc(16));
  for (int k = 0; k < out[64]; ++k) piece[k] = k;
  out[threadIdx.x] = piece[out[64] - 1];
  free(piece);
}
