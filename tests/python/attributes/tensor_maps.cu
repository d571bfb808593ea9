#include <cuda.h>

__device__ unsigned in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Copies the box at (x, y) to shared memory, and from there to `out` as it lies.
__global__ void load_box(const __grid_constant__ CUtensorMap map, int x, int y, unsigned bytes,
                         unsigned char* out) {
  __shared__ alignas(1024) unsigned char box[8192];
  __shared__ alignas(8) unsigned long long barrier;
  asm volatile(
      "{ .reg .pred done;\n"
      "mbarrier.init.shared::cta.b64 [%1], 1;\n"
      "fence.proxy.async;\n"
      "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%1], %5;\n"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%2, {%3, %4}], [%1];\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0;\n"
      "@!done bra again; }" ::"r"(in_shared(box)),
      "r"(in_shared(&barrier)), "l"(&map), "r"(x), "r"(y), "r"(bytes)
      : "memory");
  for (unsigned i = 0; i < bytes; ++i) out[i] = box[i];
}

__global__ void store_box(const __grid_constant__ CUtensorMap map, int x, int y, unsigned bytes,
                          const unsigned char* in) {
  __shared__ alignas(1024) unsigned char box[8192];
  for (unsigned i = 0; i < bytes; ++i) box[i] = in[i];
  asm volatile(
      "fence.proxy.async;\n"
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%1, {%2, %3}], [%0];\n"
      "cp.async.bulk.commit_group;\n"
      "cp.async.bulk.wait_group 0;" ::"r"(in_shared(box)),
      "l"(&map), "r"(x), "r"(y)
      : "memory");
}
