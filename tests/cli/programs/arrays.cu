// CUDA arrays: their copies, and the codes with which they and their objects are refused.
#include <cuda_fp16.h>

#include <cstring>
#include <numeric>

#include "show.cuh"

const auto up = cudaMemcpyHostToDevice, down = cudaMemcpyDeviceToHost;
const auto across = cudaMemcpyDeviceToDevice;
const auto floats = cudaChannelFormatKindFloat, integers = cudaChannelFormatKindUnsigned;
const cudaChannelFormatDesc words = cudaCreateChannelDesc<int>();
int host[256];

cudaError_t try_array(cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
  cudaArray_t array = nullptr;
  const cudaError_t error = cudaMalloc3DArray(&array, &format, extent, flags);
  if (error || !array) return error;
  cudaArrayGetInfo(&format, &extent, &flags, array);
  printf("(%d %d %d %d, %d) %zu x %zu x %zu, %u; ", format.x, format.y, format.z, format.w,
         format.f, extent.width, extent.height, extent.depth, flags);
  return cudaFreeArray(array);
}

void allocations() {
  SHOW(try_array(words, {5, 0, 0}));
  SHOW(try_array(words, {5, 1, 0}));
  SHOW(try_array(words, {5, 1, 1}));
  SHOW(try_array(words, {0, 0, 0}));
  SHOW(try_array(words, {0, 4, 0}));
  SHOW(try_array(words, {5, 0, 2}));
  SHOW(try_array(words, {1 << 20, 1, 0}));
  SHOW(try_array(words, {5, 0, 2}, cudaArrayLayered));
  SHOW(try_array(words, {5, 3, 0}, cudaArrayLayered));
  SHOW(try_array(words, {5, 3, 3000}, cudaArrayLayered));
  SHOW(try_array(words, {4, 4, 6}, cudaArrayCubemap));
  SHOW(try_array(words, {4, 5, 6}, cudaArrayCubemap));
  SHOW(try_array(words, {4, 4, 12}, cudaArrayCubemap));
  SHOW(try_array(words, {4, 4, 8}, cudaArrayCubemap | cudaArrayLayered));
  SHOW(try_array(words, {4, 4, 0}, cudaArrayTextureGather));
  SHOW(try_array(words, {4, 4, 4}, cudaArrayTextureGather));
  SHOW(try_array(words, {4, 4, 0}, 1 << 20));
  SHOW(try_array(cudaCreateChannelDescHalf2(), {4, 4, 0}));
  SHOW(try_array(cudaCreateChannelDesc<uchar4>(), {4, 4, 0}));
  SHOW(try_array({32, 32, 32, 0, floats}, {4, 4, 0}));
  SHOW(try_array({64, 0, 0, 0, floats}, {4, 4, 0}));
  SHOW(try_array({8, 0, 0, 0, floats}, {4, 4, 0}));
  SHOW(try_array({8, 16, 0, 0, integers}, {4, 4, 0}));
  SHOW(try_array(cudaCreateChannelDesc<double>(), {4, 4, 0}));
  cudaArray_t array;
  SHOW(cudaMallocArray(nullptr, &words, 4, 4));
  SHOW(cudaMallocArray(&array, nullptr, 4, 4));
  SHOW(cudaMallocArray(&array, &words, 4, 4, cudaArrayLayered));
  SHOW(cudaFreeArray(nullptr));
  SHOW(cudaArrayGetInfo(nullptr, nullptr, nullptr, nullptr));
  cudaChannelFormatDesc format;
  SHOW(cudaGetChannelDesc(&format, nullptr));
}

void print(cudaArray_t array) {
  int seen[4][6];
  memset(seen, 0xFF, sizeof seen);
  cudaMemcpy2DFromArray(seen, sizeof seen[0], array, 0, 0, 5 * 4, 4, down);
  for (const auto& row : seen) {
    for (const int value : row) printf("%d ", value);
  }
  printf("\n");
}

void flat_copies(int* device) {
  cudaArray_t a, b, bytes;
  cudaMallocArray(&a, &words, 5, 4);
  cudaMallocArray(&b, &words, 5, 4);
  const cudaChannelFormatDesc one_byte = cudaCreateChannelDesc<unsigned char>();
  cudaMallocArray(&bytes, &one_byte, 20, 4);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 32, 20, 4, up)), print(a);
  SHOW(cudaMemcpy2DToArray(a, 4, 1, device + 100, 12, 8, 2, across)), print(a);
  SHOW(cudaMemcpy2DToArrayAsync(a, 16, 0, device + 50, 4, 4, 4, cudaMemcpyDefault, stream)),
      print(a);
  SHOW(cudaMemcpyToArray(b, 0, 0, host + 200, 80, up)), print(b);
  SHOW(cudaMemcpyToArray(b, 12, 0, device, 56, across)), print(b);
  SHOW(cudaMemcpy2DArrayToArray(b, 8, 2, a, 4, 0, 12, 2)), print(b);
  SHOW(cudaMemcpyArrayToArray(b, 4, 0, a, 12, 1, 40)), print(b);
  SHOW(cudaMemcpy2DArrayToArray(bytes, 0, 0, a, 0, 0, 20, 4)), print(bytes);
  int out[8] = {};
  SHOW(cudaMemcpyFromArray(out, a, 12, 1, 28, down));
  SHOW(cudaMemcpy2DFromArrayAsync(device + 240, 8, a, 4, 2, 8, 1, across, stream));
  SHOW(cudaMemcpy(out + 7, device + 241, 4, down));
  for (const int value : out) printf("%d ", value);
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 32, 24, 4, up));
  SHOW(cudaMemcpy2DToArray(a, 0, 1, host, 32, 20, 4, up));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 16, 20, 4, up));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 16, 20, 1, up));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 32, 20, 4, down));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 32, 20, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 32, 0, 4, up));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, nullptr, 32, 20, 4, up));
  SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 32, 20, 4, up));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, device, 4000, 20, 4, across));
  SHOW(cudaMemcpy2DFromArray(out, 32, a, 0, 0, 20, 1, up));
  SHOW(cudaMemcpy2DArrayToArray(b, 0, 0, a, 0, 0, 20, 4, up));
  SHOW(cudaMemcpyToArray(a, 0, 0, host, 84, up));
  SHOW(cudaMemcpy2DToArray(b, 0, 0, host, 32, 20, 4, up));
  SHOW(cudaMemcpy2DToArray(b, 2, 0, host + 9, 32, 4, 1, up)), print(b);
  SHOW(cudaMemcpy2DToArray(b, 0, 1, host + 9, 32, 6, 1, up)), print(b);
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaMemcpy2DToArrayAsync(b, 0, 2, device + 70, 20, 20, 2, across, stream));
  MUST(cudaStreamEndCapture(stream, &graph)), print(b);
  MUST(cudaGraphInstantiate(&instance, graph));
  SHOW(cudaGraphLaunch(instance, stream)), print(b);
  cudaStreamDestroy(stream);
  for (const cudaArray_t array : {a, b, bytes}) cudaFreeArray(array);
}

void deep_copies(int* device) {
  cudaArray_t a, b;
  cudaMalloc3DArray(&a, &words, {4, 3, 2});
  cudaMalloc3DArray(&b, &words, {4, 3, 2}, cudaArrayLayered);
  const auto copy = [](cudaMemcpy3DParms parts) { return cudaMemcpy3D(&parts); };
  const cudaPitchedPtr none = {}, rows = {host, 20, 5, 4}, on_device = {device, 32, 8, 4};
  int out[24];
  const cudaPitchedPtr dense = {out, 16, 4, 3};
  SHOW(copy({nullptr, {}, rows, a, {}, none, {4, 3, 2}, up}));
  SHOW(copy({nullptr, {4, 1, 1}, on_device, b, {}, none, {4, 3, 2}, across}));
  SHOW(copy({a, {1, 1, 0}, none, b, {2, 0, 1}, none, {2, 2, 1}, across}));
  SHOW(copy({b, {}, none, nullptr, {}, dense, {4, 3, 2}, down}));
  for (const int value : out) printf("%d ", value);
  SHOW(cudaMemcpy2DFromArray(out, 16, a, 0, 1, 16, 1, down));
  printf("%d ", out[0]);
  SHOW(copy({nullptr, {}, rows, a, {0, 0, 1}, none, {4, 3, 2}, up}));
  SHOW(copy({nullptr, {}, rows, a, {}, rows, {4, 3, 2}, up}));
  SHOW(copy({nullptr, {}, {host, 12, 3, 4}, a, {}, none, {4, 3, 2}, up}));
  SHOW(copy({nullptr, {}, {host, 16, 4, 2}, a, {}, none, {4, 3, 2}, up}));
  SHOW(copy({nullptr, {}, rows, a, {}, none, {4, 3, 0}, up}));
  SHOW(copy({nullptr, {}, rows, a, {}, none, {4, 3, 2}, down}));
  cudaFreeArray(a);
  cudaFreeArray(b);
}

cudaResourceDesc over(cudaArray_t array) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  resource.res.array.array = array;
  return resource;
}

cudaResourceDesc linear(void* start, size_t bytes, cudaChannelFormatDesc format = words) {
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {start, format, bytes};
  return resource;
}

cudaResourceDesc pitched(void* start, size_t width, size_t height, size_t pitch) {
  cudaResourceDesc resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {start, words, width, height, pitch};
  return resource;
}

cudaError_t try_texture(cudaResourceDesc resource, bool is_linear = false,
                        bool as_fractions = false) {
  cudaTextureDesc how = {};
  how.filterMode = is_linear ? cudaFilterModeLinear : cudaFilterModePoint;
  how.readMode = as_fractions ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  cudaTextureObject_t texture;
  if (const cudaError_t error = cudaCreateTextureObject(&texture, &resource, &how, nullptr))
    return error;
  cudaGetTextureObjectResourceDesc(&resource, texture);
  cudaGetTextureObjectTextureDesc(&how, texture);
  printf("type %d, filter %d; ", resource.resType, how.filterMode);
  return cudaDestroyTextureObject(texture);
}

cudaError_t try_surface(cudaResourceDesc resource) {
  cudaSurfaceObject_t surface;
  const cudaError_t error = cudaCreateSurfaceObject(&surface, &resource);
  return error ? error : cudaDestroySurfaceObject(surface);
}

__global__ void paint(cudaSurfaceObject_t surface) {
  surf2Dwrite<unsigned char>(51 * threadIdx.x, surface, threadIdx.x, 0);
}

__global__ void look(cudaTextureObject_t whole, cudaTextureObject_t fractions, int* out) {
  out[0] = tex2D<unsigned char>(whole, 3, 0);
  out[1] = lrintf(1000 * tex2D<float>(fractions, 3, 0.5f));
  out[2] = tex2D<unsigned char>(whole, -1, 0);
  out[3] = lrintf(1000 * tex2D<float>(fractions, -1, 0.5f));
}

// A surface and two textures, over one array.
void sharing(cudaArray_t bytes, int* device) {
  const cudaResourceDesc resource = over(bytes);
  cudaSurfaceObject_t surface;
  cudaTextureObject_t whole, fractions;
  cudaTextureDesc how = {{cudaAddressModeBorder}};
  const int seven = 7;
  memcpy(how.borderColor, &seven, sizeof seven);
  cudaCreateSurfaceObject(&surface, &resource);
  cudaCreateTextureObject(&whole, &resource, &how, nullptr);
  how.filterMode = cudaFilterModeLinear;
  how.readMode = cudaReadModeNormalizedFloat;
  how.borderColor[0] = 0.2f;
  cudaCreateTextureObject(&fractions, &resource, &how, nullptr);
  paint<<<1, 4>>>(surface);
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaDestroySurfaceObject(surface));
  look<<<1, 1>>>(whole, fractions, device);
  int out[4];
  SHOW(cudaMemcpy(out, device, sizeof out, down));
  printf("%d %d %d %d\n", out[0], out[1], out[2], out[3]);
  SHOW(cudaDestroyTextureObject(whole));
  SHOW(cudaDestroyTextureObject(fractions));
  SHOW(cudaDestroyTextureObject(0));
  SHOW(cudaDestroySurfaceObject(0));
  SHOW(cudaDestroyTextureObject(whole));
}

void objects(int* device) {
  cudaArray_t of_words, of_floats, of_bytes;
  const auto real = cudaCreateChannelDesc<float>(), byte = cudaCreateChannelDesc<unsigned char>();
  cudaMallocArray(&of_words, &words, 4, 4);
  cudaMallocArray(&of_floats, &real, 4, 4);
  cudaMallocArray(&of_bytes, &byte, 4, 4, cudaArraySurfaceLoadStore);
  SHOW(try_texture(over(of_words)));
  SHOW(try_texture(over(of_words), true));
  SHOW(try_texture(over(of_words), false, true));
  SHOW(try_texture(over(of_floats), true, true));
  SHOW(try_texture(over(of_bytes), true));
  SHOW(try_texture(over(of_bytes), true, true));
  SHOW(try_texture(over(nullptr)));
  SHOW(try_texture(linear(device, 1024)));
  SHOW(try_texture(linear(device, 1024), true));
  SHOW(try_texture(linear(device, 1024, real), true));
  SHOW(try_texture(linear(device, 1022)));
  SHOW(try_texture(linear(device, 0)));
  SHOW(try_texture(linear(device + 1, 512)));
  SHOW(try_texture(linear(device + 8, 512)));
  SHOW(try_texture(linear(device + 128, 512)));
  SHOW(try_texture(linear(device, 1 << 26)));
  SHOW(try_texture(linear(nullptr, 512)));
  SHOW(try_texture(linear(host, 512)));
  SHOW(try_texture(linear(device, 512, {32, 32, 32, 0, floats})));
  SHOW(try_texture(pitched(device, 5, 4, 32)));
  SHOW(try_texture(pitched(device, 5, 4, 20)));
  SHOW(try_texture(pitched(device + 8, 5, 4, 32)));
  SHOW(try_surface(over(of_bytes)));
  SHOW(try_surface(over(of_words)));
  SHOW(try_surface(over(nullptr)));
  SHOW(try_surface(linear(device, 1024)));
  sharing(of_bytes, device);
  for (const cudaArray_t array : {of_words, of_floats, of_bytes}) cudaFreeArray(array);
}

int main() {
  std::iota(host, host + 256, 0);
  int* device;
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, host, sizeof host, up);
  allocations();
  flat_copies(device);
  deep_copies(device);
  objects(device);
  cudaFree(device);
}
