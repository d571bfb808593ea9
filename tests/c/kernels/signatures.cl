// Every kind of parameter, for the launch check. The OpenCL C twin of signatures.cu.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef float real;
typedef int count;
typedef struct {
  float x, y, z;
} Point;
typedef struct {
  char tag;
  double mass;
  int id;
} Particle;

__kernel void numbers(__global long* integers, __global double* reals, char i8, short i16, int i32,
                      long i64, uchar u8, ushort u16, uint u32, ulong u64, count aliased, float f32,
                      double f64) {
  integers[0] = i8, integers[1] = i16, integers[2] = i32, integers[3] = i64;
  integers[4] = u8, integers[5] = u16, integers[6] = u32, integers[7] = u64;
  integers[8] = aliased;
  reals[0] = f32, reals[1] = f64;
}

// Copies the first byte behind whichever pointer is not null.
#define PEEK(pointer) \
  if (pointer) *seen = *(__global const uchar*)pointer

__kernel void pointers(__global int* seen, __global const float* floats, __global double* doubles,
                       __global const int* ints, __global const ulong* longs,
                       __global const uchar* bytes, __global const char* text,
                       __global const void* anything, __global const float2* pairs,
                       __global const float3* triples, __global const float4* quads,
                       __global const Point* points, __global const Particle* particles,
                       __global const real* aliased, __global const half* halves) {
  *seen = -1;
  PEEK(floats);
  PEEK(doubles);
  PEEK(ints);
  PEEK(longs);
  PEEK(bytes);
  PEEK(text);
  PEEK(anything);
  PEEK(pairs);
  PEEK(triples);
  PEEK(quads);
  PEEK(points);
  PEEK(particles);
  PEEK(aliased);
  PEEK(halves);
}

// The lone char leaves the next parameter in need of padding.
__kernel void by_value(__global double* out, char first, Particle particle, float4 quad,
                       float2 pair) {
  out[0] = first, out[1] = particle.tag, out[2] = particle.mass, out[3] = particle.id;
  out[4] = quad.x, out[5] = quad.w, out[6] = pair.x, out[7] = pair.y;
}
