// The sum of `own` over the block's earlier threads. All must call it, with a barrier between two
// calls. `room` has SUM_ROOM elements.
#if VARIANT & WIDE_SUMS
typedef ulong Sum;
#else
typedef uint Sum;
#endif

#if THREADS == 1
#define SUM_ROOM 1
#define sum_before(own, room) 0

#elif KERNA_CUDA_C
#define SUM_ROOM (THREADS / 32)

KERNA_FUNCTION Sum sum_before(Sum own, Sum* room) {
  const uint lane = KERNA_THREAD % 32, warp = KERNA_THREAD / 32;
  Sum sum = own;
  KERNA_UNROLL
  for (uint gap = 1; gap < 32; gap *= 2) {
    const Sum earlier = __shfl_up_sync(~0u, sum, gap);
    if (lane >= gap) sum += earlier;
  }
  if (lane == 31) room[warp] = sum;
  kerna_barrier();
  KERNA_UNROLL
  for (uint other = 0; other < SUM_ROOM - 1; ++other) sum += other < warp ? room[other] : 0;
  return sum - own;
}

#else
#define SUM_ROOM (THREADS + THREADS / 16)

KERNA_FUNCTION Sum sum_before(Sum own, KERNA_IN_SHARED Sum* room) {
  const uint group = KERNA_THREAD / 16;
  room[KERNA_THREAD] = own;
  kerna_barrier();
  Sum sum = 0;
  for (uint other = group * 16; other < KERNA_THREAD; ++other) sum += room[other];
  if (KERNA_THREAD % 16 == 15) room[THREADS + group] = sum + own;
  kerna_barrier();
  for (uint other = 0; other < group; ++other) sum += room[THREADS + other];
  return sum;
}
#endif
