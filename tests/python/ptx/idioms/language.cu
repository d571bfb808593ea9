// C++ as people write it.
#include <cuda/std/array>
#include <cuda/std/complex>

#include "probe.cuh"

struct Mixed {
  char tag;
  double weight;
  short counts[3];
  bool is_set;
};

struct __attribute__((packed)) Packed {
  char tag;
  int value;
  unsigned low : 5, high : 11;
};

__device__ __noinline__ Mixed blend(Mixed a, signed char b, bool c, uchar3 d) {
  a.counts[d.x % 3] += b;
  return {char(a.tag + d.z), a.weight / 2, {a.counts[2], a.counts[1], a.counts[0]}, !c};
}

__constant__ Mixed presets[2] = {{'a', 0.25, {1, -2, 3}, true}, {-5, -1e300, {7}}};
__device__ const char* names[] = {"zero", "one", "two"};

PROBE(structs) {
  const Mixed m = blend(presets[t % 2], p.word(0), t % 3, make_uchar3(t, 2, p.word(1)));
  EXACT(m.tag + m.counts[0] * 3 + m.counts[1] * 5 + m.counts[2] * 7 + m.is_set);
  SAME(m.weight);
  Packed packed[4];
  memset(packed, t, sizeof packed);
  const unsigned long long bits = p.wide(2);
  memcpy((char*)packed + t % 9, &bits, 1 + t % 8);
  EXACT(packed[t % 2].value + packed[1].high - packed[0].low);
  EXACT(names[t % 3][t % 4]);
  cuda::std::array<short, 300> table{};
  for (int k = 0; k < 40; ++k) table[p.word(k % 8) * k % 300] += k;
  EXACT(table[p.word(1) * 9 % 300]);
  const cuda::std::complex<double> z(p.real(0), p.real(1));
  NEAR_DOUBLE(abs(z * z / (z + 2.0)));
}

__device__ int is_odd(unsigned n, int* depth);
__device__ int is_even(unsigned n, int* depth) {
  int own[2] = {*depth + 1, 3};
  const int answer = n == 0 ? 1 : is_odd(n - 1, own + n % 2);
  *depth = own[0] * 3 + own[1];
  return answer;
}
__device__ int is_odd(unsigned n, int* depth) {
  return n == 0       ? 0
         : n % 3 == 0 ? is_odd(n - 2, depth) + is_even(n % 2, depth)
                      : is_even(n - 1, depth);
}

__device__ void quicksort(int* keys, int count) {
  if (count < 2) return;
  int below = 0;
  for (int k = 0; k < count; ++k) {
    const int key = keys[k];
    if (key <= keys[count - 1]) keys[k] = keys[below], keys[below++] = key;
  }
  quicksort(keys, below - 1);
  quicksort(keys + below, count - below);
}

PROBE(recursion) {
  int depth = t, keys[5];
  EXACT(is_even(t % 5, &depth));
  EXACT(depth);
  for (int k = 0; k < 5; ++k) keys[k] = p.word(k);
  quicksort(keys, 5);
  EXACT(keys[t % 5]);
}

struct Node {
  __device__ virtual int value(int x) const { return x; }
  __device__ virtual ~Node() {}
  const Node* inner = nullptr;
};

template <int n>
struct Stage : Node {
  __device__ int value(int x) const override { return inner->value(x + n) * (2 * n + 1) ^ n; }
};

template <int... n>
__device__ int through_stages(int first, int x) {
  struct : Stage<n>... {
  } stages;
  Node last;
  Node* const all[] = {static_cast<Stage<n>*>(&stages)..., &last};
  for (int k = 0; k < sizeof...(n); ++k) all[k]->inner = all[k + 1];
  return all[first]->value(x);
}

PROBE(virtual_chains) { EXACT((through_stages<1, 2, 3, 4, 5, 6, 7, 8, 9>(5 + t % 5, p.word(0)))); }

struct Counter {
  __device__ int add(int x) { return total += x; }
  __device__ virtual int flip(int x) { return total ^= x; }
  int total;
};

PROBE(pointers_to_members) {
  int (Counter::*const methods[])(int) = {&Counter::add, &Counter::flip};
  Counter counter;
  counter.total = t;
  for (int k = 0; k < 3; ++k) EXACT((counter.*methods[p.word(k) & 1])(p.word(k + 3)));
}

PROBE(heap) {
  Node* list = new Node;
  for (int k = 0; k < t % 4; ++k) {
    Node* node = k % 2 ? static_cast<Node*>(new Stage<1>) : new Stage<2>;
    node->inner = list;
    list = node;
  }
  EXACT(list->value(p.word(0)));
  for (const Node *node = list, *next; node; node = next) {
    next = node->inner;
    delete node;
  }
  EXACT(malloc(size_t{1} << 40) == nullptr);
}

__constant__ int constant_cell;
__device__ int global_cell;

__device__ __noinline__ int space_of(const void* p) {
  return __isGlobal(p) + 2 * __isShared(p) + 4 * __isLocal(p) + 8 * __isConstant(p);
}

PROBE(spaces) {
  __shared__ int shared_cell;
  int local_cell;
  const int* const cells[] = {&constant_cell, &global_cell, &shared_cell, &local_cell};
  EXACT(space_of(cells[t % 4]));
}

// The arrays are one, which neither compiler can know.
__device__ unsigned pairs[probe_threads][4];
__device__ unsigned (*aliases[2])[4] = {pairs, pairs};

PROBE(aliased_arrays) {
  unsigned *const a = aliases[0][p.thread], *const b = aliases[1][p.thread];
  a[0] = t + 1;
  a[1] = b[0] * 3;
  a[2] = b[1] * 5;
  a[3] = b[2] * 7;
  EXACT(b[3]);
}
