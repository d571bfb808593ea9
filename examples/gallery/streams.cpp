// Upload, kernel and download in chunks on several streams. A GPU has engines of its own for copies
// in each direction, so one chunk goes up while another is computed and a third comes down.
#include <algorithm>
#include <chrono>
#include <cstdio>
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
  const std::string path = std::string("examples/gallery/kernels/streams") +
                           (device.backend == KERNA_BACKEND_CUDA ? ".cu" : ".cl");
  const kerna::Function advance = kerna::Module::load(context, path)["advance"];
  const int64_t count = device.is_cpu ? 1 << 22 : 1 << 26;
  const int steps = device.is_cpu ? 8 : 1000;

  // Only copies from and to pinned memory run while the host goes on.
  const auto input = kerna::empty<uint32_t>(context, count, kerna::Memory::pinned);
  const auto output = kerna::empty<uint32_t>(context, count, kerna::Memory::pinned);
  const auto states = kerna::empty<uint32_t>(context, count);
  std::generate_n(input.host(), count, std::minstd_rand(std::random_device()()));

  std::array<kerna::Stream, 4> streams;
  for (kerna::Stream& stream : streams) stream = kerna::Stream(context);

  const auto run_in_chunks = [&](int64_t chunks) {
    const int64_t size = count / chunks;
    for (int64_t index = 0; index < chunks; ++index) {
      const kerna::Stream& stream = streams[index % streams.size()];
      const auto chunk = states.slice(0, index * size, size);
      chunk.copy_from(input.slice(0, index * size, size), stream);
      advance(kerna::threads(size, 256).on(stream), chunk, kFactor, kOffset, steps);
      output.slice(0, index * size, size).copy_from(chunk, stream);
    }
    context.synchronize();
  };

  for (const int chunks : {1, 16}) {
    run_in_chunks(chunks);  // The first launch may still compile.
    states.fill(0);
    std::fill_n(output.host(), count, 0);
    context.synchronize();

    const auto start = std::chrono::steady_clock::now();
    run_in_chunks(chunks);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

    std::printf("%d MiB up, through a kernel and down on %s, in %d %s: %.2f ms\n",
                static_cast<int>(count >> 18), device.name, chunks,
                chunks == 1 ? "piece" : "chunks", time.count());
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
