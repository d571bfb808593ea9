// One of each kind of parameter, and of each way to define a kernel.
#include <cuComplex.h>
#include <cuda_fp16.h>
#include <stdint.h>

#include "types.h"

// Names that a probe must not trip over.
#define T float
#define size 3

struct alignas(16) Padded {
  float x, y, z;
};
struct Private {
  __device__ Private(float);
  double hidden;
};
struct Halves {
  __half a, b;
};
union Either {
  float real;
  int whole;
};
enum class Mode : uint8_t { off, on };
struct Opaque;

extern "C" __global__ void __launch_bounds__(128)
    numbers(const real* __restrict__ in, uint32_t* out, size_t count, bool flag, Mode mode,
            __half scale) {
  out[0] = static_cast<uint32_t>(in[count]);
}

extern "C" __global__ void structs(Pair pair, Mixed* mixed, const Nested* nested, Padded padded,
                                   const Private* hidden, const Halves* halves, Either either) {
  mixed->count = 1;
}

extern "C" __global__ void vectors(float3 point, const float4* rows, const cuDoubleComplex* z,
                                   const float (*matrix)[4], float** table) {
  table[0][0] = 1;
}

extern "C" __global__ void untyped(const void* anything, const char* bytes, const Opaque* opaque,
                                   cudaTextureObject_t texture, unsigned long long number) {}

extern "C" __global__ void casts_away(const float* written, float* only_read) {
  *const_cast<float*>(written) = *only_read;
}

namespace outer::inner {
__global__ void nested(Pair* pairs, int count = 1) { pairs[count].x = 1; }
}  // namespace outer::inner

__global__ void overloaded(T* values) { *values = 1; }
__global__ void overloaded(Mixed* values) { values->count = 1; }

#define DEFINE_ADD(S) \
  extern "C" __global__ void add_##S(S* sum, S amount) { *sum += amount; }
DEFINE_ADD(int)
DEFINE_ADD(double)

#ifdef size
extern "C" __global__ void chosen(Pair* taken) { taken->x = 1; }
#else
extern "C" __global__ void dropped(int never) {}
#endif

template <class Item, int Times = 2>
__global__ void fill(Item* items, Item value) {
  for (int i = 0; i < Times; ++i) items[i] = value;
}

__constant__ float weights[4];
namespace outer {
__device__ int counter;
}
