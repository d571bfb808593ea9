struct Sphere {
  float radius;
  int colour;
};

__constant__ int table[64];
__constant__ Sphere spheres[3];
__device__ int calls = 40;

namespace physics {
__device__ double gravity = 9.81;
}

extern "C" __global__ void look_up(int* out) { out[threadIdx.x] = 2 * table[threadIdx.x]; }

extern "C" __global__ void count_call() { atomicAdd(&calls, 1); }

extern "C" __global__ void weigh(double* out) {
  const Sphere sphere = spheres[threadIdx.x];
  out[threadIdx.x] = physics::gravity * sphere.radius * sphere.colour;
}

extern "C" __global__ void read_calls(int* out) { out[threadIdx.x] = calls; }
