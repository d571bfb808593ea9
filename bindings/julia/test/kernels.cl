// The same kernels as in kernels.cu.
typedef struct {
  char tag;
  long id;
  float velocity[3];
} Particle;

__kernel void add(__global const float* a, __global const float* b, __global float* c, int n) {
  const int i = get_global_id(0);
  if (i < n) c[i] = a[i] + b[i];
}

__kernel void store(__global double* out, float x, int n, ulong wide) {
  if (!out) return;
  out[0] = x;
  out[1] = n;
  out[2] = wide;
}

__kernel void store_particle(__global Particle* out, char tag, Particle particle) {
  *out = particle;
  out->tag = tag;
}

__kernel void place(__global int* out) {
  const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  out[x + get_global_size(0) * (y + get_global_size(1) * z)] = x + 100 * y + 10000 * z;
}

__kernel void reverse(__global int* values, __local int* copy) {
  const int i = get_local_id(0);
  copy[i] = values[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[i] = copy[get_local_size(0) - 1 - i];
}

// Runs until the host sets the flag, and stores what it was set to; 0 if patience ran out.
__kernel void gate(__global volatile int* flag, __global int* out, long patience) {
  while (!*flag && patience > 0) --patience;
  *out = *flag;
}

__kernel void sample(__global float* out, __read_only image2d_t image, sampler_t sampler, float x,
                     float y) {
  const float4 texel = read_imagef(image, sampler, (float2)(x, y));
  out[0] = texel.x;
}
