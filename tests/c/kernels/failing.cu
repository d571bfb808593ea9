// Copies `in` to `out`, and reports a negative number as failure 1 and a zero as failure 2.
__global__ void copy_positive(const int* in, int* out, unsigned* report) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (in[i] > 0) {
    out[i] = in[i];
  } else if (atomicCAS(report, 0, 1) == 0) {
    report[2] = threadIdx.x;
    report[5] = blockIdx.x;
    ((long long*)report)[4] = in[i];
    __threadfence_system();
    report[1] = in[i] < 0 ? 1 : 2;
  }
}
