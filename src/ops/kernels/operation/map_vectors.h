// Map on a GPU. A thread takes KERNA_DEPTH vectors of KERNA_WIDTH neighbours, and loads them all
// before it uses any. All the axes are inner.
KERNA_OPERATION void KERNA_NAME(KERNA_PARAMETERS, long count KERNA_REPORT) {
  KERNA_BEGIN();
  kerna_call call;
  const kerna_place origin = kerna_bind(&call, KERNA_ARGUMENTS);
  const kerna_index apart = KERNA_BLOCK_THREADS * KERNA_WIDTH, stop = count;
  const kerna_index first = KERNA_BLOCK * apart * KERNA_DEPTH + KERNA_THREAD * KERNA_WIDTH;
#if KERNA_DEPTH * KERNA_WIDTH > 1
  if (first + (KERNA_DEPTH - 1) * apart + KERNA_WIDTH <= stop) {
    kerna_place places[KERNA_DEPTH];
    kerna_element elements[KERNA_DEPTH][KERNA_WIDTH];
    KERNA_UNROLL
    for (int v = 0; v < KERNA_DEPTH; ++v) {
      places[v] = kerna_inner(&call, origin, first + v * apart);
      kerna_load_vector(&call, places[v], elements[v]);
    }
    KERNA_UNROLL
    for (int v = 0; v < KERNA_DEPTH; ++v) {
      KERNA_UNROLL
      for (int w = 0; w < KERNA_WIDTH; ++w) kerna_apply(&call, &elements[v][w]);
      kerna_store_vector(&call, places[v], elements[v]);
    }
    return;
  }
#endif
  KERNA_NO_UNROLL
  for (uint k = 0; k < KERNA_DEPTH * KERNA_WIDTH; ++k) {
    const kerna_index at = first + k / KERNA_WIDTH * apart + k % KERNA_WIDTH;
    if (at >= stop) break;
    kerna_visit(&call, kerna_inner(&call, origin, at));
  }
}
