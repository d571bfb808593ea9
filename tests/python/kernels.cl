// The kernels that the Python tests share. kernels.cu has the same ones.
typedef struct {
  float mass;
  int id;
  double charge;
} Particle;

__kernel void add(__global const float* a, __global const float* b, __global float* c, int n) {
  const int i = get_global_id(0);
  if (i < n) c[i] = a[i] + b[i];
}

__kernel void store(__global float* reals, __global long* integers, float x, int i, ulong u,
                    uchar flag, float2 z) {
  reals[0] = x;
  reals[1] = z.x;
  reals[2] = z.y;
  integers[0] = i;
  integers[1] = u;
  integers[2] = flag;
}

__kernel void place(__global Particle* particles, Particle particle) {
  particles[get_global_id(0)] = particle;
  particles[get_global_id(0)].id += get_global_id(0);
}

__kernel void sizes(__global int* out) {
  if (get_global_id(0) + get_global_id(1) + get_global_id(2)) return;
  for (int axis = 0; axis < 3; ++axis) {
    out[axis] = get_num_groups(axis);
    out[3 + axis] = get_local_size(axis);
  }
}

__kernel void reverse(__global float* values, __local float* staged) {
  const int i = get_local_id(0);
  staged[i] = values[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[i] = staged[get_local_size(0) - 1 - i];
}

// Takes its time, and then adds `value` to n elements.
__kernel void slow_add(__global int* values, int n, int value, long spins) {
  uint state = 1;
  for (long i = 0; i < spins; ++i) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
  }
  for (int i = 0; i < n; ++i) values[i] += value + (state == 0);
}

__kernel void sample(__read_only image2d_t image, sampler_t sampler, __global const float* x,
                     float y, __global float* out) {
  out[get_global_id(0)] = read_imagef(image, sampler, (float2)(x[get_global_id(0)], y)).x;
}

__kernel void weigh(__global float* values, __constant float* weights) {
  values[get_global_id(0)] *= weights[get_global_id(0)];
}
