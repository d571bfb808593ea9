#include <cstring>

#include "show.cuh"

__global__ void add(int* values, int amount) { values[threadIdx.x] += amount; }

int kind_of(const void* pointer) {
  cudaPointerAttributes attributes;
  MUST(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type * 100 + (attributes.devicePointer == pointer) * 10 +
         (attributes.hostPointer == pointer);
}

void allocate_and_free() {
  char *device = (char*)1, *pinned = (char*)1, *managed = (char*)1;
  SHOW(cudaMalloc(&device, 0));
  SHOW(cudaMallocHost(&pinned, 0));
  SHOW(cudaMallocManaged(&managed, 0));
  SHOW(!device * 100 + !pinned * 10 + !managed);
  SHOW(cudaMalloc(&device, size_t{1} << 50));
  SHOW(cudaMalloc(&device, size_t(-1)));
  SHOW(cudaMalloc((void**)nullptr, 8));
  SHOW(cudaMallocManaged(&managed, 8, 64));
  SHOW(cudaHostAlloc(&pinned, 8, 64));
  SHOW(cudaMalloc(&device, 100));
  SHOW(cudaHostAlloc(&pinned, 100, cudaHostAllocMapped));
  SHOW(cudaMallocManaged(&managed, 100));
  SHOW((size_t)device % 256);
  char ordinary[8];
  SHOW(kind_of(device + 99));
  SHOW(kind_of(pinned + 1));
  SHOW(kind_of(managed));
  SHOW(kind_of(ordinary));
  unsigned flags = 0;
  SHOW(cudaHostGetFlags(&flags, pinned));
  SHOW(flags);
  SHOW(cudaFree(nullptr));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaFree(device + 4));
  SHOW(cudaFree(ordinary));
  SHOW(cudaFree(pinned));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFreeHost(managed));
  SHOW(cudaFree(device));
  SHOW(cudaFree(device));
  SHOW(cudaFreeHost(pinned));
  SHOW(cudaFreeHost(pinned));
  SHOW(cudaFree(managed));
}

void copy_and_set() {
  std::vector<char> host = random_values<char>(1024), other(4096);
  char *a = to_device(host), *b = to_device(random_values<char>(1024)), *pinned;
  MUST(cudaMallocHost(&pinned, 1024));
  SHOW(cudaMemcpy(b + 3, a + 100, 500, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemset(b + 700, 0x1AB, 33));
  SHOW(cudaMemcpy(pinned, b, 1024, cudaMemcpyDefault));
  SHOW(cudaMemcpy(other.data(), pinned, 1024, cudaMemcpyHostToHost));
  SHOW(cudaMemset(pinned, 1, 8));
  SHOW(cudaMemcpyPeer(a + 1, 0, b + 9, 0, 77));
  SHOW(pinned[7]);
  SHOW(digest(other));
  SHOW(digest(to_host(a, 1024)));

  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemcpy(nullptr, host.data(), 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a, host.data(), 4, cudaMemcpyKind(9)));
  SHOW(cudaMemcpy(a, other.data(), 1025, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(other.data(), a + 1000, 25, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(pinned + 1, a, 1024, cudaMemcpyDeviceToHost));
  SHOW(cudaMemset(a, 0, 4096));
  SHOW(cudaMemset(host.data(), 0, 4));
  SHOW(cudaMemcpy(host.data(), a, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a, host.data(), 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(a, host.data(), 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(host.data(), a, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(host.data(), other.data(), 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host.data(), other.data(), 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(b, a, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(b + 4, a, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(b + 8, a, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(pinned, a, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(a + 8, pinned, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(a + 12, pinned, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy(a + 16, host.data(), 4, cudaMemcpyHostToHost));
  SHOW(digest(host));
  SHOW(digest(to_host(a, 1024)));
  SHOW(digest(to_host(b, 1024)));
}

void use_pitches() {
  const std::vector<char> host = random_values<char>(40 * 9 * 5);
  std::vector<char> back(host.size(), '?');
  char* plane;
  size_t pitch = 0;
  SHOW(cudaMallocPitch(&plane, &pitch, 37, 9));
  SHOW(pitch);
  SHOW(cudaMemcpy2D(plane, pitch, host.data(), 40, 37, 9, cudaMemcpyHostToDevice));
  SHOW(cudaMemset2D(plane + pitch + 2, pitch, 7, 5, 3));
  SHOW(cudaMemcpy2D(plane + 20, pitch, plane + 4 * pitch, pitch, 6, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy2D(back.data(), 50, plane, pitch, 37, 9, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy2D(&back[900], 11, host.data(), 13, 10, 6, cudaMemcpyHostToHost));
  SHOW(digest(back));
  SHOW(cudaMemcpy2D(plane, pitch, host.data(), 30, 37, 9, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(plane, pitch, host.data(), 40, 37, 10, cudaMemcpyHostToDevice));
  SHOW(cudaMemset2D(plane, 4, 0, 5, 2));

  cudaPitchedPtr volume;
  SHOW(cudaMalloc3D(&volume, make_cudaExtent(40, 9, 5)));
  SHOW(volume.pitch * 10000 + volume.xsize * 100 + volume.ysize);
  SHOW(cudaMemset3D(volume, 3, make_cudaExtent(40, 9, 5)));
  cudaMemcpy3DParms up = {};
  up.srcPtr = make_cudaPitchedPtr((void*)host.data(), 40, 40, 9);
  up.srcPos = make_cudaPos(1, 2, 1);
  up.dstPtr = volume;
  up.dstPos = make_cudaPos(5, 0, 2);
  up.extent = make_cudaExtent(30, 7, 3);
  up.kind = cudaMemcpyHostToDevice;
  SHOW(cudaMemcpy3D(&up));
  cudaMemcpy3DParms down = {};
  down.srcPtr = volume;
  down.dstPtr = make_cudaPitchedPtr(back.data(), 40, 40, 9);
  down.extent = make_cudaExtent(40, 9, 5);
  down.kind = cudaMemcpyDefault;
  SHOW(cudaMemcpy3DAsync(&down));
  SHOW(cudaDeviceSynchronize());
  SHOW(digest(back));
  up.dstPos.z = 3;
  SHOW(cudaMemcpy3D(&up));
}

void share_with_the_host() {
  int *managed, *pinned, *mapped;
  MUST(cudaMallocManaged(&managed, 4096));
  MUST(cudaMallocHost(&pinned, 4096));
  int* registered = (int*)aligned_alloc(4096, 8192);
  SHOW(cudaHostGetDevicePointer(&mapped, registered, 0));
  SHOW(cudaHostUnregister(registered));
  SHOW(cudaHostRegister(registered, 8192, cudaHostRegisterMapped));
  SHOW(cudaHostRegister(registered + 4, 16, 0));
  SHOW(cudaHostGetDevicePointer(&mapped, registered + 1, 0));
  managed[3] = 10, pinned[3] = 20, registered[4] = 30;
  cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost, 0};
  SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetPreferredLocation, device));
  SHOW(cudaMemPrefetchAsync(managed, 4096, device, 0));
  SHOW(cudaStreamAttachMemAsync(nullptr, managed, 0, cudaMemAttachGlobal));
  for (int* values : {managed, pinned, mapped}) add<<<1, 4>>>(values, 5);
  SHOW(cudaMemPrefetchAsync(managed, 4096, host, 0));
  SHOW(cudaDeviceSynchronize());
  SHOW(managed[3] * 10000 + pinned[3] * 100 + registered[4]);
  SHOW(cudaFreeHost(registered));
  SHOW(cudaHostUnregister(registered));
  free(registered);
}

void allocate_in_stream_order() {
  cudaStream_t stream;
  MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaMemPool_t pool;
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
  unsigned long long threshold = 1 << 30, value = 0;
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
  SHOW(value);
  int *results, *scratch;
  MUST(cudaMallocHost(&results, 20 * sizeof(int)));
  for (int i = 0; i < 20; ++i) {
    MUST(i % 2 ? cudaMallocAsync(&scratch, 1024, stream)
               : cudaMallocFromPoolAsync(&scratch, 1024, pool, stream));
    MUST(cudaMemsetAsync(scratch, 0, 1024, stream));
    add<<<1, 32, 0, stream>>>(scratch, i);
    MUST(cudaMemcpyAsync(results + i, scratch + 31, sizeof(int), cudaMemcpyDeviceToHost, stream));
    MUST(cudaFreeAsync(scratch, stream));
  }
  SHOW(cudaMallocAsync(&scratch, 1024, stream));
  SHOW(cudaStreamSynchronize(stream));
  SHOW(digest(std::vector<int>(results, results + 20)));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &value));
  SHOW(value);
  SHOW(cudaFree(scratch));
  SHOW(cudaMemPoolTrimTo(pool, 0));
}

int main() {
  allocate_and_free();
  copy_and_set();
  use_pitches();
  share_with_the_host();
  allocate_in_stream_order();
}
