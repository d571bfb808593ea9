// Stands in for scheduler.cl if the only waits are __syncthreads(), and takes far less time to
// compile. Each thread that has not ended runs once, in order; by then all are at the barrier
// again.

struct Team {
  ushort at[MAX_BLOCK_THREADS + 32];
};

RARE struct Run sweep(global const struct Team* team, uint threads, uint done) {
  uint first = done;
#pragma clang loop unroll(disable)
  for (uint left = threads; first == threads || team->at[first] == ENDED;) {
    if (first == threads) {
      first = 0;
    } else if (++first, --left == 0) {
      return (struct Run){ENDED};
    }
  }
  uint last = first + 1;
  while (last < threads && team->at[last] == team->at[first]) ++last;
  return (struct Run){team->at[first], first, last};
}
