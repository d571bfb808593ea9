// cuBLAS. The numbers are small integers, so each answer is exact, in any order of summing.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <fcntl.h>
#include <unistd.h>

#include "show.cuh"

// NVIDIA's library writes its own complaints to standard output.
template <class Call>
int quietly(Call call) {
  fflush(stdout);
  const int kept = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  const int status = call();
  fflush(stdout);
  dup2(kept, STDOUT_FILENO);
  close(kept);
  close(nowhere);
  return status;
}

// Shows a call's status and what it leaves in `c`, which is then filled again.
#define TRY(...) (printf("%s: %d", #__VA_ARGS__, quietly([&] { return __VA_ARGS__; })), c.show())

const auto N = CUBLAS_OP_N, T = CUBLAS_OP_T, C = CUBLAS_OP_C;
cublasHandle_t h;

template <class V>
V number(int real, int) {
  return V(float(real));
}
template <>
cuComplex number(int real, int imaginary) {
  return {float(real), float(imaginary)};
}
template <>
cuDoubleComplex number(int real, int imaginary) {
  return {1.0 * real, 1.0 * imaginary};
}
template <class V>
double weight(V x) {
  return double(x);
}
double weight(cuComplex x) { return x.x + 1000.0 * x.y; }
double weight(cuDoubleComplex x) { return x.x + 1000.0 * x.y; }

template <class V>
struct Numbers {
  static constexpr int count = 256;
  explicit Numbers(unsigned seed) {
    const auto next = [&] { return int((seed = seed * 1664525 + 1013904223) >> 20) % 7 - 3; };
    for (V& value : host) {
      const int real = next();
      value = number<V>(real, next());
    }
    cudaMalloc(&device, sizeof host);
    fill();
  }
  ~Numbers() { cudaFree(device); }
  void fill() { cublasSetVector(count, sizeof(V), host, 1, device, 1); }
  void show() {
    V now[count];
    cudaDeviceSynchronize();
    cublasGetVector(count, sizeof(V), device, 1, now, 1);
    double change = 0;
    for (int i = 0; i < count; ++i) change += (i + 1) * (weight(now[i]) - weight(host[i]));
    printf(", %.1f\n", change + 0.0);
    fill();
  }
  operator V*() const { return device; }

  V host[count];
  V* device;
};

template <class V>
V** on_device(std::vector<V*> pointers) {
  V** stored;
  cudaMalloc(&stored, pointers.size() * sizeof(V*));
  cudaMemcpy(stored, pointers.data(), pointers.size() * sizeof(V*), cudaMemcpyHostToDevice);
  return stored;
}

#define OPERANDS(V)            \
  Numbers<V> a(1), b(2), c(3); \
  const V two = number<V>(2, -1), one = number<V>(1, 0), zero = number<V>(0, 0)

template <class V, class Gemm, class Strided, class Batched>
void products(Gemm gemm, Strided strided, Batched batched) {
  OPERANDS(V);
  TRY(gemm(h, N, N, 5, 4, 3, &two, a, 6, b, 3, &one, c, 7));
  TRY(gemm(h, C, T, 5, 4, 3, &one, a, 4, b, 5, &two, c, 5));
  TRY(gemm(h, N, C, 5, 4, 3, &one, a, 5, b, 4, &zero, c, 5));
  TRY(gemm(h, N, N, 5, 4, 0, &one, a, 5, b, 1, &two, c, 5));
  TRY(strided(h, T, N, 5, 4, 3, &two, a, 3, 20, b, 3, 0, &one, c, 5, 30, 3));
  V **as = on_device<V>({a + 32, a, a + 8}), **bs = on_device<V>({b, b + 16, b + 32});
  V** cs = on_device<V>({c, c + 64, c + 32});
  TRY(batched(h, N, T, 5, 4, 3, &two, as, 5, bs, 4, &one, cs, 6, 3));
  TRY(batched(h, N, T, 5, 4, 3, &two, bs, 5, bs, 4, &zero, cs, 6, 2));
  for (V** pointers : {as, bs, cs}) cudaFree(pointers);
}

template <class V, class Real, auto gemv, auto dot, auto axpy, auto scal, auto nrm2, auto asum,
          auto iamax, auto copy, auto swap, auto ger, auto geam>
void vectors() {
  OPERANDS(V);
  TRY(gemv(h, N, 5, 4, &two, a, 6, b, 1, &one, c, 2));
  TRY(gemv(h, C, 5, 4, &one, a, 5, b, -2, &zero, c, -1));
  TRY(axpy(h, 9, &two, a, -3, c, 2));
  TRY(scal(h, 9, &two, c, 3));
  TRY(copy(h, 9, a, 2, c, -3));
  TRY(ger(h, 5, 4, &two, a, 2, b, -1, c, 6));
  TRY(geam(h, C, N, 5, 4, &two, a, 4, &one, b, 6, c, 7));
  TRY(geam(h, N, T, 5, 4, &two, c, 7, &one, b, 6, c, 7));
  TRY(geam(h, T, N, 5, 4, &one, a, 4, &zero, nullptr, 5, c, 5));
  V sum = one;
  Real norm = -1, total = -1;
  int index = -1;
  SHOW(dot(h, 20, a, 2, b, -1, &sum) | nrm2(h, 20, a, 3, &norm) | asum(h, 20, a, 3, &total) |
       iamax(h, 20, b, 2, &index));
  printf("%.1f %.4f %.1f %d\n", weight(sum), norm, total, index);
  TRY(swap(h, 9, a, -1, c, 2));
  a.show();
}

void mixed_products() {
  Numbers<__half> a(1), b(2);
  Numbers<__nv_bfloat16> p(1), q(2);
  Numbers<float> x(1), y(2), c(3);
  const float two = 2, one = 1;
  const auto any = CUBLAS_GEMM_DEFAULT;
  const auto f16 = CUDA_R_16F, bf16 = CUDA_R_16BF, f32 = CUDA_R_32F;
  const auto exact = CUBLAS_COMPUTE_32F;
  TRY(cublasGemmEx(h, N, T, 5, 4, 3, &two, a, f16, 5, b, f16, 4, &one, c, f32, 5, exact, any));
  TRY(cublasGemmEx(h, N, T, 5, 4, 3, &two, p, bf16, 5, q, bf16, 4, &one, c, f32, 5, exact, any));
  TRY(cublasGemmEx(h, N, T, 5, 4, 3, &two, x, f32, 5, y, f32, 4, &one, c, f32, 5,
                   CUBLAS_COMPUTE_32F_FAST_TF32, any));
  TRY(cublasGemmEx(h, N, T, 5, 4, 3, &two, x, f32, 5, b, f16, 4, &one, c, f32, 5, exact, any));
  TRY(cublasGemmStridedBatchedEx(h, N, T, 5, 4, 3, &two, a, f16, 5, 16, b, f16, 4, 16, &one, c, f32,
                                 5, 32, 2, exact, any));
  {
    Numbers<__half> c(3);
    TRY(cublasGemmEx(h, N, T, 5, 4, 3, &two, a, f16, 5, b, f16, 4, &one, c, f16, 5, exact, any));
  }
}

// Their squares overflow or vanish.
void extreme_norms() {
  for (const double unit : {1e200, 1e-200}) {
    double norm = 0;
    SHOW(cublasDnrm2(h, 2, to_device<double>({3 * unit, 4 * unit}), 1, &norm));
    printf("%.6g\n", norm);
  }
}

void modes_and_mistakes() {
  OPERANDS(float);
  cudaStream_t stream, seen;
  cudaStreamCreate(&stream);
  SHOW(cublasSetStream(h, stream));
  SHOW(cublasGetStream(h, &seen) == 0 && seen == stream);
  cublasMath_t math;
  SHOW(cublasSetMathMode(h, CUBLAS_TF32_TENSOR_OP_MATH));
  SHOW((cublasGetMathMode(h, &math), math));
  SHOW(cublasSetMathMode(h, cublasMath_t(77)));
  SHOW(cublasSetMathMode(h, CUBLAS_DEFAULT_MATH));
  SHOW(cublasSetPointerMode(h, cublasPointerMode_t(7)));
  SHOW(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE));
  TRY(cublasSdot(h, 20, a, 1, b, 1, c + 5));
  TRY(cublasSaxpy(h, 9, a, a, 1, c, 1));
  TRY(cublasSgemm(h, N, N, 5, 4, 3, a + 1, a, 5, b, 3, a + 8, c, 5));
  SHOW(cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST));
  TRY(cublasSetMatrixAsync(3, 4, 4, a.host, 5, c, 6, stream));
  TRY(cublasSetVectorAsync(9, 4, a.host, 2, c, 3, stream));
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cublasSaxpy(h, 9, &two, a, 1, c, 1));
  MUST(cudaStreamEndCapture(stream, &graph));
  MUST(cudaGraphInstantiate(&instance, graph));
  TRY(cudaGraphLaunch(instance, stream) | cudaGraphLaunch(instance, stream));
  SHOW(cublasSetStream(h, nullptr));
  cudaStreamDestroy(stream);
  float out[8] = {};
  SHOW(cublasGetMatrix(2, 2, 4, a, 7, out, 3));
  for (const float value : out) printf("%g ", value);

  TRY(cublasSgemm(nullptr, N, N, 5, 4, 3, &one, a, 5, b, 3, &one, c, 5));
  TRY(cublasSgemm(h, N, N, -1, 4, 3, &one, a, 5, b, 3, &one, c, 5));
  TRY(cublasSgemm(h, N, N, 5, 4, 3, &one, a, 4, b, 3, &one, c, 5));
  TRY(cublasSgemm(h, N, N, 5, 4, 3, &one, a, 5, b, 3, &one, c, 4));
  TRY(cublasSgemm(h, N, N, 5, 4, 3, nullptr, a, 5, b, 3, &one, c, 5));
  TRY(cublasSgemm(h, N, N, 0, 4, 3, &one, a, 1, b, 3, &one, c, 1));
  TRY(cublasSgemm(h, cublasOperation_t(9), N, 5, 4, 3, &one, a, 5, b, 3, &one, c, 5));
  TRY(cublasSgemm(h, N, N, 5, 4, 3, &zero, nullptr, 5, nullptr, 3, &two, c, 5));
  TRY(cublasSgemv(h, N, 5, 0, &one, a, 5, b, 1, &two, c, 1));
  TRY(cublasSger(h, 5, 4, &one, a, 0, b, 1, c, 5));
  TRY(cublasSgeam(h, T, N, 5, 4, &one, c, 5, &one, b, 5, c, 5));
  TRY(cublasSaxpy(h, -1, &one, a, 1, c, 1));
  TRY(cublasSaxpy(h, 9, &one, a + 1, 0, c, 1));
  TRY(cublasSscal(h, 9, &two, c, -1));
  TRY(cublasSetVector(9, 4, a.host, 0, c, 1));
  TRY(cublasSetVector(9, 0, a.host, 1, c, 1));
  TRY(cublasSetMatrix(3, 4, 4, a.host, 2, c, 6));
  TRY(cublasSetMatrix(-3, 4, 4, a.host, 3, c, 6));
  float result = -1;
  int index = -1;
  SHOW((cublasSdot(h, 0, a, 1, b, 1, &result), result));
  SHOW((result = -1, cublasSnrm2(h, 5, a, -1, &result), result));
  SHOW((result = -1, cublasSasum(h, 5, a, 0, &result), result));
  SHOW((cublasIsamax(h, 0, a, 1, &index), index));
  SHOW((cublasIsamin(h, 20, a, 1, &index), index));
  for (const int status : {0, 1, 3, 7, 8, 11, 13, 14, 15, 16, 99}) {
    printf("%s\n", cublasGetStatusName(cublasStatus_t(status)));
  }
}

int main() {
  SHOW(cublasCreate(&h));
  products<float>(cublasSgemm, cublasSgemmStridedBatched, cublasSgemmBatched);
  products<cuDoubleComplex>(cublasZgemm, cublasZgemmStridedBatched, cublasZgemmBatched);
  products<__half>(cublasHgemm, cublasHgemmStridedBatched, cublasHgemmBatched);
  vectors<double, double, cublasDgemv, cublasDdot, cublasDaxpy, cublasDscal, cublasDnrm2,
          cublasDasum, cublasIdamax, cublasDcopy, cublasDswap, cublasDger, cublasDgeam>();
  vectors<cuComplex, float, cublasCgemv, cublasCdotc, cublasCaxpy, cublasCscal, cublasScnrm2,
          cublasScasum, cublasIcamax, cublasCcopy, cublasCswap, cublasCgerc, cublasCgeam>();
  mixed_products();
  extreme_norms();
  modes_and_mistakes();
  SHOW(cublasDestroy(h));
  SHOW(cublasDestroy(nullptr));
}
