// Each samples a texture at one point for each thread. The CUDA C twin of textures.cl.

extern "C" __global__ void sample_1d(cudaTextureObject_t image, const float4* points, float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = tex1D<float4>(image, points[i].x);
}

extern "C" __global__ void sample_2d(cudaTextureObject_t image, const float4* points, float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = tex2D<float4>(image, points[i].x, points[i].y);
}

extern "C" __global__ void sample_3d(cudaTextureObject_t image, const float4* points, float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = tex3D<float4>(image, points[i].x, points[i].y, points[i].z);
}

extern "C" __global__ void sample_integers(cudaTextureObject_t image, const float4* points,
                                           int4* out, int is_signed) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (is_signed) {
    out[i] = tex2D<int4>(image, points[i].x, points[i].y);
  } else {
    reinterpret_cast<uint4*>(out)[i] = tex2D<uint4>(image, points[i].x, points[i].y);
  }
}

extern "C" __global__ void fetch(cudaTextureObject_t image, float4* out) {
  out[threadIdx.x] = tex1Dfetch<float4>(image, threadIdx.x);
}

// Each sets the texels of a row to their places, as 1, 10 and 100 times x, y and z.

extern "C" __global__ void write_1d(cudaSurfaceObject_t image, int width) {
  const int x = threadIdx.x;
  if (x < width) surf1Dwrite<float>(x, image, 4 * x);
}

extern "C" __global__ void write_2d(cudaSurfaceObject_t image, int width) {
  const int x = threadIdx.x, y = blockIdx.x;
  if (x < width) surf2Dwrite<float>(x + 10 * y, image, 4 * x, y);
}

extern "C" __global__ void write_3d(cudaSurfaceObject_t image, int width) {
  const int x = threadIdx.x, y = blockIdx.x, z = blockIdx.y;
  if (x < width) surf3Dwrite<float>(x + 10 * y + 100 * z, image, 4 * x, y, z);
}
