// The kernels that run before and after either engine.
#include "ops/device_cache.hpp"
#include "ops/fft/dense.hpp"
#include "support/dtype.hpp"

namespace kerna::fft {
namespace {

uint64_t block_threads(const ops::Target& target) {
  return target.is_gpu ? std::min(target.max_block_threads, 256U) : 1;
}

// A GPU's thread needs a few loads in flight, and a CPU's a loop that is worth starting.
uint64_t spectrum_run(const Device& device) { return ops::Target(device).is_gpu ? 4 : 1024; }

struct SpectrumKernels {
  ops::Kernel scale;
  ops::Kernel symmetrize;
};

const SpectrumKernels& spectrum_kernels(Device& device, kerna_dtype dtype) {
  static auto& cache = *new ops::DeviceCache<SpectrumKernels, kerna_dtype>;
  return cache.get(device, dtype, [&] {
    ops::Source source = complex_source(device, "FFT spectrum", dtype);
    source.define("RUN", static_cast<int64_t>(spectrum_run(device))).include("fft/spectrum.h");
    const ops::Program program(device, source);
    return SpectrumKernels{program.kernel("fft_scale"), program.kernel("fft_symmetrize")};
  });
}

}  // namespace

ops::Source complex_source(const Device& device, std::string name, kerna_dtype dtype) {
  ops::Source source(device, std::move(name), {.fma = true, .fastmath = false});
  source.define("IS_DOUBLE", dtype == KERNA_COMPLEX128);
  source.define("THREADS", static_cast<int64_t>(block_threads(ops::Target(device))));
  source.include("fft/complex.h");
  return source;
}

void add_real(ops::Arguments& arguments, kerna_dtype dtype, double value) {
  dtype == KERNA_COMPLEX128 ? arguments.add(value) : arguments.add(static_cast<float>(value));
}

ops::Grid grid_for(const Device& device, uint64_t items, uint64_t run) {
  const uint64_t threads = block_threads(ops::Target(device));
  return {ops::ceil_div(items, threads * run), threads};
}

void scale(const Array& from, const Array& to, double factor, bool conjugates, Stream& stream) {
  if (factor == 1 && !conjugates && from.may_overlap(to)) return;
  Device& device = to.device();
  const kerna_dtype dtype = to.element().dtype;
  const uint64_t count = to.layout().count();
  ops::Arguments arguments;
  arguments.add(ops::In{from});
  arguments.add(ops::Out{to});
  arguments.add(count);
  add_real(arguments, dtype, factor);
  add_real(arguments, dtype, conjugates ? -factor : factor);
  spectrum_kernels(device, dtype)
      .scale.launch(stream, grid_for(device, count, spectrum_run(device)), arguments);
}

void symmetrize(const FftShape& shape, const Array& spectrum, Stream& stream) {
  Device& device = spectrum.device();
  const int64_t length = shape.lengths[shape.rank - 1];
  const int64_t rows = shape.rank == 3 ? shape.lengths[0] : 1;
  const int64_t columns = shape.rank >= 2 ? shape.lengths[shape.rank - 2] : 1;
  const auto count = static_cast<uint64_t>(shape.outer * rows * columns * shape.inner);
  spectrum_kernels(device, shape.dtype)
      .symmetrize(stream, grid_for(device, count, spectrum_run(device)), ops::Out{spectrum}, count,
                  rows, columns, length, shape.inner);
}

}  // namespace kerna::fft
