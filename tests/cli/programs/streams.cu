// With --default-stream per-thread this prints the same, but for the line that says so.
#include <atomic>
#include <chrono>
#include <thread>

#include "show.cuh"

// Appends a digit, so the result shows the order.
__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

// Holds a stream until it is opened.
struct Gate {
  explicit Gate(cudaStream_t stream) {
    const auto wait = [](void* gate) {
      while (!static_cast<Gate*>(gate)->is_open) std::this_thread::yield();
    };
    MUST(cudaLaunchHostFunc(stream, wait, this));
  }

  std::atomic<bool> is_open{false};
};

void doze(void*) { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

void make_and_destroy() {
  cudaStream_t stream;
  int least = 9, greatest = 9, priority = 9;
  unsigned flags = 9;
  SHOW(cudaStreamCreateWithFlags(&stream, 7));
  SHOW(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  SHOW(least == 0 && greatest <= 0);
  SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1000));
  SHOW(cudaStreamGetPriority(stream, &priority));
  SHOW(priority == greatest);
  SHOW(cudaStreamGetFlags(stream, &flags));
  SHOW(flags);
  cudaStreamAttrValue value = {};
  SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaStreamDestroy(stream));
  SHOW(cudaStreamDestroy(nullptr));
}

void keep_order(int* number) {
  cudaStream_t first, second, apart;
  MUST(cudaStreamCreate(&first));
  MUST(cudaStreamCreate(&second));
  MUST(cudaStreamCreateWithFlags(&apart, cudaStreamNonBlocking));
  *number = 0;
  MUST(cudaLaunchHostFunc(first, doze, nullptr));
  append<<<1, 1, 0, first>>>(number, 1);
  append<<<1, 1, 0, cudaStreamLegacy>>>(number, 2);
  append<<<1, 1, 0, second>>>(number, 3);
  cudaEvent_t event;
  MUST(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  MUST(cudaEventRecord(event, second));
  MUST(cudaStreamWaitEvent(apart, event));
  append<<<1, 1, 0, apart>>>(number, 4);
  SHOW(cudaEventDestroy(event));
  SHOW(cudaStreamDestroy(apart));
  SHOW(cudaDeviceSynchronize());
  SHOW(*number);

  Gate gate(first);
  SHOW(cudaStreamQuery(first));
  SHOW(cudaStreamQuery(second));
  SHOW(cudaStreamQuery(cudaStreamLegacy));
  SHOW(cudaStreamQuery(cudaStreamPerThread));
  printf("the default stream is %s\n", cudaStreamQuery(nullptr) ? "the legacy one" : "its own");
  gate.is_open = true;
  SHOW(cudaStreamSynchronize(cudaStreamLegacy));
  SHOW(cudaStreamQuery(first));
}

void time_events() {
  cudaEvent_t start, end, untimed;
  SHOW(cudaEventCreateWithFlags(&start, 64));
  MUST(cudaEventCreate(&start));
  MUST(cudaEventCreateWithFlags(&end, cudaEventBlockingSync));
  MUST(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  float milliseconds = 0;
  SHOW(cudaEventQuery(start));
  SHOW(cudaEventSynchronize(start));
  SHOW(cudaStreamWaitEvent(nullptr, start));
  SHOW(cudaEventElapsedTime(&milliseconds, start, end));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventRecord(start));
  SHOW(cudaEventRecord(untimed));
  SHOW(cudaEventSynchronize(untimed));
  Gate gate(nullptr);
  SHOW(cudaEventRecord(end));
  SHOW(cudaEventQuery(end));
  SHOW(cudaEventElapsedTime(&milliseconds, start, end));
  doze(nullptr);
  gate.is_open = true;
  SHOW(cudaEventSynchronize(end));
  SHOW(cudaEventElapsedTime(&milliseconds, start, untimed));
  SHOW(cudaEventElapsedTime(&milliseconds, start, end));
  SHOW(milliseconds > 20 && milliseconds < 60000);
}

void call_back(int* number) {
  *number = 0;
  append<<<1, 1>>>(number, 1);
  const auto append_two = [](cudaStream_t, cudaError_t status, void* data) {
    *static_cast<int*>(data) = *static_cast<int*>(data) * 10 + 2 + status;
  };
  SHOW(cudaStreamAddCallback(nullptr, append_two, number, 0));
  append<<<1, 1>>>(number, 3);
  SHOW(cudaStreamAddCallback(nullptr, append_two, number, 1));
  SHOW(cudaStreamSynchronize(nullptr));
  SHOW(*number);
}

void use_threads() {
  std::vector<int> results(6);
  std::vector<std::thread> threads;
  for (int& result : results) {
    threads.emplace_back([&result] {
      int* number = to_device(std::vector<int>{0});
      for (int digit = 1; digit <= 8; ++digit)
        append<<<1, 1, 0, cudaStreamPerThread>>>(number, digit);
      MUST(cudaMemcpyAsync(&result, number, sizeof result, cudaMemcpyDefault, cudaStreamPerThread));
      MUST(cudaStreamSynchronize(cudaStreamPerThread));
      MUST(cudaFree(number));
      cudaSetDevice(99);  // Each thread has its own last error.
    });
  }
  for (std::thread& thread : threads) thread.join();
  SHOW(results == std::vector<int>(6, 12345678));
  SHOW(cudaGetLastError());
}

int main() {
  int* number;
  MUST(cudaMallocHost(&number, sizeof(int)));
  append<<<1, 1>>>(number, 0);  // To load a kernel may wait for a stream that is being held.
  MUST(cudaDeviceSynchronize());
  make_and_destroy();
  keep_order(number);
  time_events();
  call_back(number);
  use_threads();
}
