// Each kernel here takes random words and notes results, which compare.py holds against a GPU's.
#pragma once

constexpr int probe_threads = 2 * 96;

struct Probe {
  enum Kind { exact, same_float, near_float, near_double, near_half };

  __device__ unsigned word(int k) const { return words[k * probe_threads + thread]; }
  __device__ unsigned long long wide(int k) const { return word(k) * 0x100000001ull ^ word(k + 1); }
  // From -1 to 1.
  __device__ float real(int k) const { return int(word(k)) * 0x1p-31f; }

  __device__ __noinline__ void note(int line, Kind kind, unsigned long long bits) {
    results[count * probe_threads + thread] = bits;
    notes[count++ * probe_threads + thread] = line << 8 | kind;
  }

  const unsigned* words;
  unsigned long long* results;
  int* notes;
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  int count = 0;
};

#define PROBE(name)                                                                   \
  __device__ void name##_body(Probe& p, int t);                                       \
  extern "C" __global__ void name(const unsigned* words, unsigned long long* results, \
                                  int* notes) {                                       \
    Probe p{words, results, notes};                                                   \
    name##_body(p, threadIdx.x);                                                      \
  }                                                                                   \
  __device__ void name##_body(Probe& p, int t)

#define EXACT(value) p.note(__LINE__, Probe::exact, (unsigned long long)(value))
#define FLOAT_AS(kind, value) p.note(__LINE__, Probe::kind, __double_as_longlong(double(value)))
#define SAME(value) FLOAT_AS(same_float, value)
#define NEAR(value) FLOAT_AS(near_float, value)
#define NEAR_DOUBLE(value) FLOAT_AS(near_double, value)
#define NEAR_HALF(value) FLOAT_AS(near_half, float(value))
