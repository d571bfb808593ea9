// Each program here prints what its calls give. Beside it is what it printed on a GPU, when built
// by plain nvcc; so nothing that it prints may depend on the device.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

// Prints a call's result, and then takes it from the thread's last error.
#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
// For a call that only prepares the next.
#define MUST(...) must(#__VA_ARGS__, (__VA_ARGS__))

inline void show(const char* call, cudaError_t error) {
  const cudaError_t last = cudaGetLastError();
  printf("%s: %s", call, cudaGetErrorName(error));
  printf(last == error ? "\n" : ", then %s\n", cudaGetErrorName(last));
}

inline void show(const char* expression, long long value) {
  printf("%s = %lld\n", expression, value);
}

inline void must(const char* call, cudaError_t error) {
  if (error == cudaSuccess) return;
  printf("%s failed: %s\n", call, cudaGetErrorName(error));
  exit(1);
}

template <class T>
std::vector<T> random_values(size_t count, unsigned limit = 256) {
  static std::mt19937 generator(7);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(generator() % limit);
  return values;
}

template <class T>
T* to_device(const std::vector<T>& values) {
  T* device;
  MUST(cudaMalloc(&device, values.size() * sizeof(T)));
  MUST(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

template <class T>
std::vector<T> to_host(const T* device, size_t count) {
  std::vector<T> values(count);
  MUST(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

// FNV-1a, of all the bytes.
template <class T>
unsigned digest(const std::vector<T>& values) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(values.data());
  unsigned hash = 2166136261;
  for (size_t i = 0; i < values.size() * sizeof(T); ++i) hash = (hash ^ bytes[i]) * 16777619;
  return hash;
}
