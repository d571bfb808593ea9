// The same kernels as in kernels.cl, and one that uses a variable.
struct Particle {
  char tag;
  long id;
  float velocity[3];
};

__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void store(double* out, float x, int n, unsigned long wide) {
  if (!out) return;
  out[0] = x;
  out[1] = n;
  out[2] = wide;
}

__global__ void store_particle(Particle* out, char tag, Particle particle) {
  *out = particle;
  out->tag = tag;
}

__global__ void place(int* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  out[x + gridDim.x * blockDim.x * (y + gridDim.y * blockDim.y * z)] = x + 100 * y + 10000 * z;
}

__global__ void reverse(int* values) {
  extern __shared__ int copy[];
  const int i = threadIdx.x;
  copy[i] = values[i];
  __syncthreads();
  values[i] = copy[blockDim.x - 1 - i];
}

// Runs until the host sets the flag, and stores what it was set to; 0 if patience ran out.
__global__ void gate(volatile int* flag, int* out, long patience) {
  while (!*flag && patience > 0) --patience;
  *out = *flag;
}

__global__ void sample(float* out, cudaTextureObject_t texture, float x, float y) {
  out[0] = tex2D<float>(texture, x, y);
}

__constant__ float weights[4];

__global__ void read_weights(float* out) { out[threadIdx.x] = weights[threadIdx.x]; }
