// One of each kind of parameter.
#include "types.h"

typedef float3 Point;
typedef __global const short* Samples;
enum Mode { OFF, ON };

__kernel void numbers(__global const real* restrict in, __global unsigned int* out, ulong count,
                      enum Mode mode, Samples samples) {}

__kernel void structs(Pair pair, __global struct Mixed* mixed, __global const Nested* nested) {}

__kernel void vectors(float3 point, Point named, __global const float4* rows) {}

__kernel void spaces(__local float* scratch, __constant int* table, __global const void* anything) {
}

__kernel void images(__read_only image2d_t image, sampler_t sampler, __global float* out) {}
