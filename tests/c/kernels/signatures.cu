// Every kind of parameter, for the launch check. The CUDA C twin of signatures.cl.
#include <cuda_fp16.h>

typedef float real;
typedef int count;
struct Point {
  float x, y, z;
};
struct Particle {
  char tag;
  double mass;
  int id;
};

extern "C" __global__ void numbers(long long* integers, double* reals, signed char i8, short i16,
                                   int i32, long long i64, unsigned char u8, unsigned short u16,
                                   unsigned u32, unsigned long long u64, count aliased, float f32,
                                   double f64) {
  integers[0] = i8, integers[1] = i16, integers[2] = i32, integers[3] = i64;
  integers[4] = u8, integers[5] = u16, integers[6] = u32, integers[7] = u64;
  integers[8] = aliased;
  reals[0] = f32, reals[1] = f64;
}

// Copies the first byte behind whichever pointer is not null.
extern "C" __global__ void pointers(int* seen, const float* floats, double* doubles,
                                    const int* ints, const unsigned long long* longs,
                                    const unsigned char* bytes, const char* text,
                                    const void* anything, const float2* pairs,
                                    const float3* triples, const float4* quads, const Point* points,
                                    const Particle* particles, const real* aliased,
                                    const __half* halves) {
  const void* all[] = {floats, doubles, ints,  longs,  bytes,     text,    anything,
                       pairs,  triples, quads, points, particles, aliased, halves};
  *seen = -1;
  for (const void* pointer : all) {
    if (pointer) *seen = *static_cast<const unsigned char*>(pointer);
  }
}

// The lone char leaves the next parameter in need of padding.
extern "C" __global__ void by_value(double* out, signed char first, Particle particle, float4 quad,
                                    float2 pair) {
  out[0] = first, out[1] = particle.tag, out[2] = particle.mass, out[3] = particle.id;
  out[4] = quad.x, out[5] = quad.w, out[6] = pair.x, out[7] = pair.y;
}

// What follows has no twin.

extern "C" __global__ void small_numbers(float* out, bool flag, __half small) {
  out[0] = flag, out[1] = small;
}
