// Upload, kernel and download in chunks, on a stream each. A GPU has engines of its own for copies
// in each direction, so one chunk goes up while another is computed and a third comes down.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <kerna/kerna.hpp>
#include <random>

namespace {

constexpr uint32_t kFactor = 1664525, kOffset = 1013904223;

// The same steps as the kernel's, folded into one.
bool is_right(const uint32_t* input, const uint32_t* output, int64_t count, int steps) {
  uint32_t factor = 1, offset = 0;
  for (int step = 0; step < steps; ++step) {
    factor *= kFactor;
    offset = offset * kFactor + kOffset;
  }
  return std::equal(input, input + count, output,
                    [&](uint32_t in, uint32_t out) { return out == in * factor + offset; });
}

}  // namespace

int main() try {
  const kerna::Context context(kerna::device());
  const kerna_device_info device = context.device().info();
  const char* asked = std::getenv("GALLERY_KERNELS");
  const bool is_cuda_c =
      device.backend == KERNA_BACKEND_CUDA || (asked && std::string(asked) == "cuda");
  const std::string path =
      std::string("examples/gallery/kernels/streams") + (is_cuda_c ? ".cu" : ".cl");
  const kerna::Function advance = kerna::Module::load(context, path)["advance"];
  const int64_t count = device.is_cpu ? 1 << 22 : 1 << 26;
  const int steps = device.is_cpu ? 8 : 1000;

  // Only copies from and to pinned memory run while the host goes on.
  const auto input = kerna::empty<uint32_t>(context, count, kerna::Memory::pinned);
  const auto output = kerna::empty<uint32_t>(context, count, kerna::Memory::pinned);
  const auto states = kerna::empty<uint32_t>(context, count);
  std::generate_n(input.host(), count, std::minstd_rand(std::random_device()()));

  // A chunk's three steps use the same bytes, so Kerna keeps their order. Nothing else waits.
  const kerna::Stream up(context), compute(context), down(context);
  const auto milliseconds_in = [&](int64_t chunks) {
    const auto start = std::chrono::steady_clock::now();
    const int64_t size = count / chunks;
    for (int64_t first = 0; first < count; first += size) {
      const auto chunk = states.slice(0, first, size);
      chunk.copy_from(input.slice(0, first, size), up);
      advance(kerna::threads(size, 256).on(compute), chunk, kFactor, kOffset, steps);
      output.slice(0, first, size).copy_from(chunk, down);
    }
    context.synchronize();
    return 1e3 * std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };

  for (const int chunks : {1, 16}) {
    states.fill(0);
    output.copy_from(states);
    const double best =
        std::min({milliseconds_in(chunks), milliseconds_in(chunks), milliseconds_in(chunks)});
    std::printf("%d MiB up, through a kernel and down on %s, in %d %s: %.2f ms, the best of 3\n",
                static_cast<int>(count >> 18), device.name, chunks,
                chunks == 1 ? "piece" : "chunks", best);
    if (!is_right(input.host(), output.host(), count, steps)) {
      std::fputs("the result differs from a plain loop's\n", stderr);
      return 1;
    }
  }
  return 0;
} catch (const kerna::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
