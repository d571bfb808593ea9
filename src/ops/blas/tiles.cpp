// Matrix products by Kerna's own kernels, in which each block computes a tile of the result.
#include "ops/blas/product.hpp"
#include "ops/device_cache.hpp"
#include "ops/kernel.hpp"
#include "support/dtype.hpp"

namespace kerna::blas {
namespace {

// A tile's size in elements, and how much of the sum it loads at a time.
struct Tiling {
  uint64_t rows, columns, depth, threads;
};

Tiling tiling_for(const Product& product, const ops::Target& target) {
  const kerna_dtype sum = sum_type(product.dtype());
  const uint64_t bytes = traits(sum).bytes;
  // On a CPU, the three tiles together stay in the second-level cache.
  if (!target.is_gpu) return {sum == part_type(sum) ? 96U : 48U, 512 / bytes, 128, 1};
  const uint64_t side = target.max_block_threads >= 256 ? 16 : 8;
  const bool is_large = bytes == 4 && std::min(product.m(), product.n()) >= 1024;
  const uint64_t each = is_large ? 8 : 4;
  return {side * each, side * each, bytes == 16 ? 8U : 16U, side * side};
}

const ops::Kernel& tile_kernel(Device& device, kerna_dtype dtype, const Tiling& tiling) {
  static auto& cache = *new ops::DeviceCache<ops::Kernel, std::pair<kerna_dtype, uint64_t>>;
  return cache.get(device, {dtype, tiling.rows}, [&] {
    ops::Source source(device, "matmul", {.fma = true, .fastmath = false});
    source.add(text("#define ROWS {}\n#define COLUMNS {}\n#define DEPTH {}\n#define THREADS {}",
                    tiling.rows, tiling.columns, tiling.depth, tiling.threads));
    source.define("PART_BYTES", traits(part_type(sum_type(dtype))).bytes).add(type_defines(dtype));
    if (dtype == KERNA_FLOAT16 || dtype == KERNA_BFLOAT16) {
      source.include("operation/scalar.h").include("operation/halves.h");
    }
    if (tiling.threads == 1) source.promise_single_threads();
    source.include("blas/numbers.h").include("blas/tile.h");
    source.include(tiling.threads == 1 ? "blas/tiles_cpu.cl" : "blas/tiles_gpu.h");
    return ops::Program(device, source).kernel("matmul_tiles");
  });
}

}  // namespace

void multiply_by_tiles(const Product& given, Stream& stream) {
  // The kernels store along rows.
  const bool is_turned = std::abs(given.c.stride(1)) < std::abs(given.c.stride(2));
  const Product product = is_turned ? given.transposed() : given;
  const ops::Target target(stream.device());
  const Tiling tiling = tiling_for(product, target);
  const auto size = [](int64_t extent) { return static_cast<uint64_t>(extent); };
  const uint64_t tiles = size(product.batch()) * ops::ceil_div(size(product.m()), tiling.rows) *
                         ops::ceil_div(size(product.n()), tiling.columns);

  // Too few tiles to fill the device share out a long sum.
  constexpr uint64_t least_share = 1024;
  const uint64_t wanted = std::max<uint64_t>(2 * target.compute_units / tiles, 1);
  const uint64_t share = std::max(ops::ceil_div(size(product.k()), wanted), least_share);
  const auto shares = static_cast<int64_t>(ops::ceil_div(size(product.k()), share));
  const kerna_dtype sum = sum_type(product.dtype());
  std::optional<Array> parts;
  if (shares > 1) {
    const int64_t shape[] = {shares, product.batch(), product.m(), product.n()};
    parts.emplace(product.c.array.scratch(
        Layout::dense(Element::of(sum, 0), shape, KERNA_ROW_MAJOR), stream));
  }

  ops::Arguments arguments;
  arguments.add(ops::In{product.a.array});
  arguments.add(ops::In{product.b.array});
  arguments.add(ops::Out{parts ? *parts : product.c.array});
  for (const Operand* operand : {&product.a, &product.b, &product.c}) {
    for (const uint32_t axis : {0U, 1U, 2U}) arguments.add(operand->stride(axis));
  }
  for (const int64_t extent : {product.batch(), product.m(), product.n(), product.k()}) {
    arguments.add(extent);
  }
  arguments.add(share);
  arguments.add_bytes(product.alpha.bits, traits(sum).bytes);
  arguments.add_bytes(product.beta.bits, traits(sum).bytes);
  arguments.add(int32_t{product.a.is_conjugated});
  arguments.add(int32_t{product.b.is_conjugated});
  tile_kernel(stream.device(), product.dtype(), tiling)
      .launch(stream, {tiles * size(shares), tiling.threads}, arguments);
  if (parts) finish_from_parts(product, *parts, stream);
}

}  // namespace kerna::blas
