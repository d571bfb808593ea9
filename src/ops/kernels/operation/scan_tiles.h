// Scan on a GPU along the inner axes; the outer ones are kept. A block takes one tile of a row.
//
// A tile needs the total of all those before it. The usual look-back takes whichever totals are
// ready, so floating results vary from run to run. Here the tiles form a fixed tree instead. Level
// 0 has each tile's total; the last tile of each 32 adds theirs up for level 1; and so on. With its
// number written in base 32, a tile then needs as many totals from each level as that digit says,
// and waits for at most one other tile on each level.
//
// Each 32 bits of a total are stored beside a flag in one 64-bit word, so no fence is needed. Tiles
// are numbered as they start, so one that is waited for is already running. OpenCL does not promise
// that it makes progress, so there each level has a launch of its own, and a last one stores.
#define KERNA_TILE (KERNA_BLOCK_THREADS * KERNA_DEPTH * KERNA_WIDTH)
#define KERNA_RUNS (KERNA_BLOCK_THREADS * KERNA_DEPTH / 32)
#define KERNA_LEVELS 7
#define KERNA_WORDS ((sizeof(kerna_totals) + 3) / 4)

typedef volatile KERNA_GLOBAL ulong* kerna_tree;

typedef union {
  uint words[KERNA_WORDS];
  kerna_totals totals;
} kerna_words;

KERNA_INLINE void kerna_publish(kerna_tree tree, ulong node, kerna_totals totals) {
  kerna_words own = {{0}};
  own.totals = totals;
  KERNA_UNROLL
  for (uint k = 0; k < KERNA_WORDS; ++k) tree[node * KERNA_WORDS + k] = 1UL << 32 | own.words[k];
}

KERNA_INLINE kerna_totals kerna_await(kerna_tree tree, ulong node) {
  kerna_words own;
  bool is_ready;
  do {
    is_ready = true;
    KERNA_UNROLL
    for (uint k = 0; k < KERNA_WORDS; ++k) {
      const ulong word = tree[node * KERNA_WORDS + k];
      is_ready &= word >> 32 != 0;
      own.words[k] = (uint)word;
    }
  } while (KERNA_CUDA_C && !is_ready);
  return own.totals;
}

// Puts in place of each the total of those before it, and gives the total of all.
KERNA_INLINE kerna_totals kerna_scan_run(const kerna_call* call, KERNA_IN_SHARED kerna_totals* run,
                                         uint count) {
  kerna_totals total = kerna_neutral(call);
  KERNA_UNROLL_8
  for (uint k = 0; k < count; ++k) {
    const kerna_totals next = kerna_combine(call, total, run[k]);
    run[k] = total;
    total = next;
  }
  return total;
}

// A node is at its level times `tile_count`, plus the number of its last tile. On OpenCL, `stage`
// is the level to publish, or `levels` to store.
KERNA_OPERATION void KERNA_NAME(KERNA_PARAMETERS, KERNA_GLOBAL char* tree_base, long tree_offset,
                                long length, uint row_tiles, uint tile_count, uint levels,
                                uint stage KERNA_REPORT) {
  KERNA_BEGIN();
  // Each run of 32 is followed by a gap, which spreads the runs over the banks.
  KERNA_SHARED kerna_totals vectors[KERNA_RUNS * 33], runs[KERNA_RUNS];
  KERNA_SHARED kerna_totals nodes[KERNA_LEVELS * 33], carry;
  kerna_call call;
  const kerna_place origin = kerna_bind(&call, KERNA_ARGUMENTS);
  const kerna_tree tree = KERNA_AT(ulong, tree_base, tree_offset) + 1;
  uint number = KERNA_BLOCK;
#if KERNA_CUDA_C
  KERNA_SHARED uint ticket;
  if (levels > 0) {
    if (KERNA_THREAD == 0) ticket = kerna_atomic_add(KERNA_AT(uint, tree_base, tree_offset), 1u);
    kerna_barrier();
    number = ticket;
  }
  const bool stores = true, loads = true;
#else
  const bool stores = stage == levels, loads = stores || stage == 0;
  if (!loads) {
    const uint row_nodes = row_tiles >> 5 * stage;
    number = number / row_nodes * row_tiles + ((number % row_nodes + 1) << 5 * stage) - 1;
  }
#endif
  const uint tile = number % row_tiles;
  const kerna_place row = kerna_outer(&call, origin, number / row_tiles);
  const kerna_index apart = KERNA_BLOCK_THREADS * KERNA_WIDTH, stop = loads ? length : 0;
  const kerna_index first = (kerna_index)tile * KERNA_TILE + KERNA_THREAD * KERNA_WIDTH;
  const bool is_full = first + (KERNA_DEPTH - 1) * apart + KERNA_WIDTH <= stop;

  kerna_element elements[KERNA_DEPTH][KERNA_WIDTH];
  if (is_full) {
    KERNA_UNROLL
    for (int v = 0; v < KERNA_DEPTH; ++v) {
      kerna_load_vector(&call, kerna_inner(&call, row, first + v * apart), elements[v]);
    }
  } else {
    KERNA_UNROLL
    for (int k = 0; k < KERNA_DEPTH * KERNA_WIDTH; ++k) {
      const int v = k / KERNA_WIDTH, w = k % KERNA_WIDTH;
      const kerna_place place = kerna_lane(&call, kerna_inner(&call, row, first + v * apart), w);
      if (first + v * apart + w < stop) kerna_load(&call, place, &elements[v][w]);
    }
  }

  kerna_totals within[KERNA_DEPTH][KERNA_WIDTH];
  KERNA_UNROLL
  for (int v = 0; v < KERNA_DEPTH; ++v) {
    KERNA_UNROLL
    for (int w = 0; w < KERNA_WIDTH; ++w) {
      const kerna_totals own = is_full || first + v * apart + w < stop
                                   ? kerna_apply(&call, &elements[v][w])
                                   : kerna_neutral(&call);
      within[v][w] = w == 0 ? own : kerna_combine(&call, within[v][w - (w > 0)], own);
    }
    const uint at = v * KERNA_BLOCK_THREADS + KERNA_THREAD;
    vectors[at + at / 32] = within[v][KERNA_WIDTH - 1];
  }
  kerna_barrier();
  if (KERNA_THREAD < KERNA_RUNS) {
    runs[KERNA_THREAD] = kerna_scan_run(&call, vectors + 33 * KERNA_THREAD, 32);
  }
  kerna_barrier();

  // Thread 0 holds the total of the highest node that ends with this tile.
  kerna_totals closed = kerna_neutral(&call);
  if (KERNA_THREAD == 0) {
    closed = kerna_scan_run(&call, runs, KERNA_RUNS);
    if (levels > 0 && (KERNA_CUDA_C || stage == 0)) kerna_publish(tree, number, closed);
    if (!loads) closed = kerna_await(tree, (ulong)(stage - 1) * tile_count + number);
  }
  const uint lowest = loads ? 0 : stage - 1, highest = stores ? levels : stage;
  KERNA_NO_UNROLL
  for (uint level = lowest; level < highest;) {
    // A tile publishes before it waits for higher levels, or the nodes would form one long chain.
    const bool closes =
        (KERNA_CUDA_C || !stores) && level + 1 < levels && (tile >> 5 * level & 31) == 31;
    const uint end = closes ? level + 1 : highest;
    for (uint at = 32 * level + KERNA_THREAD; at < 32 * end; at += KERNA_BLOCK_THREADS) {
      const uint shift = at / 32 * 5, digit = tile >> shift & 31;
      const uint last_tile = (((tile >> shift) - digit + at % 32 + 1) << shift) - 1;
      const ulong node = (ulong)(at / 32) * tile_count + (number - tile) + last_tile;
      nodes[at + at / 32] = at % 32 < digit ? kerna_await(tree, node) : kerna_neutral(&call);
    }
    kerna_barrier();
    if (KERNA_THREAD < end - level) {
      KERNA_IN_SHARED kerna_totals* run = nodes + 33 * (level + KERNA_THREAD);
      run[32] = kerna_scan_run(&call, run, 32);
      if (closes) {
        closed = kerna_combine(&call, run[32], closed);
        kerna_publish(tree, (ulong)end * tile_count + number, closed);
      }
    }
    level = end;
  }
  kerna_barrier();
  if (KERNA_THREAD == 0 && stores) {
    kerna_totals total = kerna_neutral(&call);
    for (uint level = levels; level > 0; --level) {
      total = kerna_combine(&call, total, nodes[33 * level - 1]);
    }
    carry = total;
  }
  kerna_barrier();
  if (!stores) return;

  KERNA_UNROLL
  for (int v = 0; v < KERNA_DEPTH; ++v) {
    const uint at = v * KERNA_BLOCK_THREADS + KERNA_THREAD;
    const kerna_index start = first + v * apart;
    const kerna_place place = kerna_inner(&call, row, start);
    const kerna_totals earlier =
        kerna_combine(&call, carry, kerna_combine(&call, runs[at / 32], vectors[at + at / 32]));
    kerna_totals before = earlier;
    KERNA_UNROLL
    for (int w = 0; w < KERNA_WIDTH; ++w) {
      const kerna_totals through = kerna_combine(&call, earlier, within[v][w]);
      if (is_full || start + w < stop) {
        kerna_finish(&call, &elements[v][w], before, through, (long)start + w + 1);
        if (!is_full) kerna_store(&call, kerna_lane(&call, place, w), &elements[v][w]);
      }
      before = through;
    }
    if (is_full) kerna_store_vector(&call, place, elements[v]);
  }
}
