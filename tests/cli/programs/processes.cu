// A child changes its parent's memory.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "show.cuh"

__global__ void twice(int* values) { values[threadIdx.x] *= 2; }

struct Mailbox {
  cudaIpcMemHandle_t memory;
  cudaIpcEventHandle_t event;
  std::atomic<int> step;

  void wait_for(int wanted) const {
    for (int tries = 0; step < wanted; ++tries) {
      if (tries == 60000) exit(1);
      usleep(1000);
    }
  }
};

int main() {
  setbuf(stdout, nullptr);
  auto* box =
      (Mailbox*)mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int* values;
  cudaEvent_t event;
  if (fork() == 0) {
    box->wait_for(1);
    SHOW(cudaIpcOpenMemHandle((void**)&values, box->memory, cudaIpcMemLazyEnablePeerAccess));
    SHOW(cudaIpcOpenEventHandle(&event, box->event));
    SHOW(cudaStreamWaitEvent(nullptr, event));
    twice<<<1, 64>>>(values);
    SHOW(cudaEventRecord(event));
    box->step = 2;
    box->wait_for(3);
    SHOW(cudaIpcCloseMemHandle(values));
    return 0;
  }
  values = to_device(random_values<int>(64));
  SHOW(cudaIpcGetMemHandle(&box->memory, box));
  SHOW(cudaIpcGetMemHandle(&box->memory, values));
  SHOW(cudaEventCreateWithFlags(&event, cudaEventInterprocess));
  SHOW(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming));
  SHOW(cudaIpcGetEventHandle(&box->event, event));
  twice<<<1, 64>>>(values);
  SHOW(cudaEventRecord(event));
  box->step = 1;
  box->wait_for(2);
  SHOW(cudaEventSynchronize(event));
  SHOW(digest(to_host(values, 64)));
  box->step = 3;
  wait(nullptr);
  SHOW(cudaFree(values));
}
