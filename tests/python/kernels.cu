// The kernels that the Python tests share. kernels.cl has the same ones.
struct Particle {
  float mass;
  int id;
  double charge;
};

__constant__ float weights[4];

extern "C" __global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

extern "C" __global__ void store(float* reals, long long* integers, float x, int i,
                                 unsigned long long u, unsigned char flag, float2 z) {
  reals[0] = x;
  reals[1] = z.x;
  reals[2] = z.y;
  integers[0] = i;
  integers[1] = u;
  integers[2] = flag;
}

extern "C" __global__ void place(Particle* particles, Particle particle) {
  particles[blockIdx.x] = particle;
  particles[blockIdx.x].id += blockIdx.x;
}

extern "C" __global__ void sizes(int* out) {
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z) return;
  out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
  out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
}

extern "C" __global__ void reverse(float* values) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

// Takes its time, and then adds `value` to n elements.
extern "C" __global__ void slow_add(int* values, int n, int value, long long spins) {
  unsigned state = 1;
  for (long long i = 0; i < spins; ++i) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
  }
  for (int i = 0; i < n; ++i) values[i] += value + (state == 0);
}

extern "C" __global__ void sample(cudaTextureObject_t image, const float* x, float y, float* out) {
  out[blockIdx.x] = tex2D<float>(image, x[blockIdx.x], y);
}

extern "C" __global__ void weigh(float* values) { values[blockIdx.x] *= weights[blockIdx.x]; }
