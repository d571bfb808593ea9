// Calls that programs make to describe or tune what they run on.
#include <cstring>

#include "show.cuh"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

__global__ void store(char first, double second, int* out) { *out = first + second; }

void devices() {
  char bus[20];
  int number = -1, none = 99;
  SHOW(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
  SHOW(strlen(bus));
  SHOW(cudaDeviceGetByPCIBusId(&number, bus));
  SHOW(number);
  SHOW(cudaDeviceGetByPCIBusId(&none, "00ff:fe:1f.0"));
  SHOW(cudaDeviceGetPCIBusId(bus, sizeof bus, 99));
  SHOW(cudaSetValidDevices(&number, 1));
  SHOW(cudaSetValidDevices(nullptr, 0));
  none = 99;
  SHOW(cudaSetValidDevices(&none, 1));
  SHOW(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, 0));
  cudaSharedMemConfig banks;
  SHOW(cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte));
  SHOW(cudaDeviceGetSharedMemConfig(&banks));
  SHOW(int(banks));
}

void longest_arrays() {
  cudaDeviceProp device;
  MUST(cudaGetDeviceProperties(&device, 0));
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<char>();
  cudaArray_t array;
  SHOW(cudaMallocArray(&array, &format, device.maxTexture1D));
  SHOW(cudaMallocArray(&array, &format, device.maxTexture2D[0], 2));
  SHOW(cudaMallocArray(&array, &format, 2, device.maxSurface2D[1], cudaArraySurfaceLoadStore));
  SHOW(cudaMalloc3DArray(&array, &format, {2, 2, size_t(device.maxTexture3D[2])}));
}

void copies() {
  const auto values = random_values<char>(4 * 3 * 2);
  char *from = to_device(values), *to = to_device(std::vector<char>(values.size()));
  cudaMemcpy3DPeerParms box{};
  box.srcPtr = {from, 4, 4, 3}, box.dstPtr = {to, 4, 4, 3};
  box.srcPos = {1, 1, 0}, box.extent = {2, 2, 2};
  SHOW(cudaMemcpy3DPeer(&box));
  box.dstPos = {2, 1, 0};
  SHOW(cudaMemcpy3DPeerAsync(&box));
  SHOW(digest(to_host(to, values.size())));
}

void graphs() {
  int* out = to_device(std::vector<int>(1));
  cudaStream_t stream;
  cudaGraph_t graph;
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  store<<<1, 1, 0, stream>>>(1, 2, out);
  cudaStreamCaptureStatus status;
  SHOW(cudaStreamIsCapturing(cudaStreamLegacy, &status));
  SHOW(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t exec;
  cudaGraphInstantiateParams params{};
  params.result_out = cudaGraphInstantiateError;
  SHOW(cudaGraphInstantiateWithParams(&exec, graph, &params));
  SHOW(int(params.result_out));
  MUST(cudaGraphLaunch(exec, stream));
  SHOW(to_host(out, 1)[0]);
}

int main() {
  devices();
  longest_arrays();
  copies();
  graphs();
  size_t free, total;
  MUST(cudaMemGetInfo(&free, &total));
  SHOW(free > 0 && free <= total);
}
