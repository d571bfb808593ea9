#include "test_launch.hpp"

#include <random>

namespace kerna::cli {
namespace {

// Each sets out[i] to 3 * in[i] + i, for i below n.
constexpr const char* opencl_kernel = R"(
__kernel void doctor(__global const uint* in, __global uint* out, uint n) {
  const uint i = get_global_id(0);
  if (i < n) out[i] = 3 * in[i] + i;
})";

constexpr const char* cuda_kernel = R"(
__global__ void doctor(const unsigned* in, unsigned* out, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 3 * in[i] + i;
})";

constexpr const char* ptx_kernel = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry doctor(.param .u64 in, .param .u64 out, .param .u32 n) {
  .reg .pred %past;
  .reg .u32 %block, %size, %thread, %i, %n, %value;
  .reg .u64 %in, %out, %offset;
  mov.u32 %block, %ctaid.x;
  mov.u32 %size, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, %size, %thread;
  ld.param.u32 %n, [n];
  setp.ge.u32 %past, %i, %n;
  @%past bra done;
  ld.param.u64 %in, [in];
  ld.param.u64 %out, [out];
  cvta.to.global.u64 %in, %in;
  cvta.to.global.u64 %out, %out;
  mul.wide.u32 %offset, %i, 4;
  add.u64 %in, %in, %offset;
  add.u64 %out, %out, %offset;
  ld.global.u32 %value, [%in];
  mad.lo.u32 %value, %value, 3, %i;
  st.global.u32 [%out], %value;
done:
  ret;
})";

}  // namespace

void run_test_launch(Device device, Format format) {
  constexpr uint32_t count = 1000;
  constexpr uint32_t room = 1024;
  constexpr uint32_t untouched = 0xCDCDCDCD;
  std::vector<uint32_t> input(room);
  std::generate(input.begin(), input.end(), std::minstd_rand(std::random_device()()));

  const Context context(device);
  const char* source = format == Format::ptx    ? ptx_kernel
                       : format == Format::cuda ? cuda_kernel
                                                : opencl_kernel;
  const Module module = Module::compile(
      context, source, {.format = format, .name = "the test kernel", .skip_cache = true});
  const auto out = to_device(context, std::vector(room, untouched));
  module["doctor"](threads(room), to_device(context, input), out, count);

  const std::vector<uint32_t> output = out.to_host();
  for (uint32_t i = 0; i < room; ++i) {
    const uint32_t expected = i < count ? 3 * input[i] + i : untouched;
    if (output[i] == expected) continue;
    throw std::runtime_error("the kernel ran, but element " + std::to_string(i) + " is " +
                             std::to_string(output[i]) + " and not " + std::to_string(expected) +
                             ". Do not trust this device's results; update its driver.");
  }
}

}  // namespace kerna::cli
