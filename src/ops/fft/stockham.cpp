// Kerna's own FFT, for devices with no library.
//
// It takes one axis at a time. A length with small prime factors gets a pass of Stockham's
// algorithm for each. Any other becomes a convolution of such a length, by Bluestein's. An even
// number of real values is transformed as half as many complex ones.
//
// Lengths are arguments, so the same four kernels serve all. Tables of roots are computed by each
// call, and take about the square root of the length, so there is no plan to keep.
#include <bit>

#include "ops/device_cache.hpp"
#include "ops/fft/dense.hpp"
#include "ops/kernels/fft/steps.h"
#include "support/dtype.hpp"

namespace kerna::fft {
namespace {

using ops::In;
using ops::Out;

// A pass of a prime above 5 takes that many products for each element. Past this one, Bluestein's
// three transforms take fewer.
constexpr int64_t largest_radix = 31;
constexpr int64_t max_bluestein_length = int64_t{1} << 32;  // Its square must fit in 64 bits.

// Empty if a factor is too large. Eights come first, since the first pass has no use for vectors.
std::vector<int32_t> radices_of(int64_t length) {
  std::vector<int32_t> radices;
  const auto take = [&](int32_t radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  };
  for (const int32_t radix : {8, 4, 2}) take(radix);
  for (int32_t radix = 3; radix <= largest_radix; radix += 2) take(radix);
  return length == 1 ? radices : std::vector<int32_t>();
}

// The least multiple of 8 from `least` on that has no prime factor above 5.
int64_t smooth_length(int64_t least) {
  int64_t best = INT64_MAX;
  for (int64_t fives = 8; fives < best; fives *= 5) {
    for (int64_t threes = fives; threes < best; threes *= 3) {
      int64_t length = threes;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

// A dense array of shape (outer, length, inner), as the lines along its middle axis.
struct Lines {
  Lines with_length(int64_t other) const { return {outer, other, inner}; }
  uint64_t count() const { return static_cast<uint64_t>(outer * length * inner); }

  int64_t outer, length, inner;
};

// The powers of a root of unity; see root() in stockham.h.
struct Roots {
  Array table;
  int64_t fine_start = 0;
  int32_t fine_bits = 0;
};

struct StockhamKernels {
  ops::Kernel roots, step, pass;
};

class Stockham {
 public:
  Stockham(const Array& beside, kerna_dtype dtype, Stream& stream)
      : beside_(beside),
        dtype_(dtype),
        stream_(stream),
        is_gpu_(ops::Target(beside.device()).is_gpu),
        kernels_(kernels_for(1)) {}

  Array scratch(const Lines& lines) const {
    return ops::scratch(beside_, dtype_, lines.count(), stream_);
  }

  // `sign` is that of the exponent.
  void complex(const Array& from, const Array& to, const Lines& lines, int32_t sign) const {
    const std::vector<int32_t> radices = radices_of(lines.length);
    if (radices.empty()) return bluestein(from, to, lines, sign);
    const Roots table = roots(lines.length, sign);
    const Array spare = radices.size() > 1 ? scratch(lines) : to;
    const Array* source = &from;
    int64_t done = 1;
    for (size_t i = 0; i < radices.size(); ++i) {
      const Array* target = (radices.size() - i) % 2 == 1 ? &to : &spare;
      const int64_t run = done * lines.inner;
      const int64_t lanes = run % vector_lanes() == 0 ? vector_lanes() : 1;
      const uint64_t items = lines.count() / static_cast<uint64_t>(radices[i] * lanes);
      kernels_for(lanes).pass(stream_, grid(items), In{*source}, Out{*target}, In{table.table},
                              table.fine_start, table.fine_bits, items, radices[i], sign,
                              lines.length / done / radices[i], run, done);
      source = target;
      done *= radices[i];
    }
  }

  void from_real(const Array& from, const Array& to, const Lines& lines) const {
    const bool is_even = lines.length % 2 == 0;
    const Lines work = lines.with_length(is_even ? lines.length / 2 : lines.length);
    const bool is_packed = is_even && lines.inner == 1;
    const Array packed = is_packed ? from : scratch(work);
    if (!is_packed) step(is_even ? FFT_PACK : FFT_WIDEN, from, lines.length, packed, work);
    const Array spectrum = scratch(work);
    complex(packed, spectrum, work, -1);
    const Lines half = lines.with_length(lines.length / 2 + 1);
    if (!is_even) return step(FFT_CUT, spectrum, work.length, to, half);
    step(FFT_SPLIT, spectrum, work.length, to, half, roots(lines.length, -1));
  }

  void to_real(const Array& from, const Array& to, const Lines& lines) const {
    const bool is_even = lines.length % 2 == 0;
    const Lines work = lines.with_length(is_even ? lines.length / 2 : lines.length);
    const int64_t half = lines.length / 2 + 1;
    const Array spectrum = scratch(work);
    is_even ? step(FFT_JOIN, from, half, spectrum, work, roots(lines.length, 1))
            : step(FFT_MIRROR, from, half, spectrum, work);
    const bool is_packed = is_even && lines.inner == 1;
    const Array packed = is_packed ? to : scratch(work);
    complex(spectrum, packed, work, 1);
    if (!is_packed) step(is_even ? FFT_UNPACK : FFT_NARROW, packed, work.length, to, work);
  }

 private:
  // With the chirp c(k) = exp(sign pi i k^2 / n), the transform is c times the convolution of c x
  // with the conjugate of c.
  void bluestein(const Array& from, const Array& to, const Lines& lines, int32_t sign) const {
    const int64_t length = lines.length;
    if (length >= max_bluestein_length) {
      fail(KERNA_ERROR_UNSUPPORTED,
           "an FFT on {} takes a length of {} only if it has no prime factor above {}.",
           beside_.device().info().id, length, largest_radix);
    }
    const Roots chirp = roots(2 * length, sign);
    const Lines wide = lines.with_length(smooth_length(2 * length - 1));
    const Lines one{1, wide.length, 1};
    const Array filter = scratch(one), first = scratch(wide), second = scratch(wide);
    step(FFT_FILTER, chirp.table, length, first, one, chirp);
    complex(first, filter, one, -1);
    step(FFT_CHIRP, from, length, first, wide, chirp);
    complex(first, second, wide, -1);
    step(FFT_MULTIPLY, second, wide.length, first, wide, {filter});
    complex(first, second, wide, 1);
    step(FFT_CHIRP, second, wide.length, to, lines, chirp);
  }

  Roots roots(int64_t order, int32_t sign) const {
    const auto last = static_cast<uint64_t>(order - 1);
    const auto fine_bits = static_cast<int32_t>(order <= 256 ? 0 : std::bit_width(last) / 2);
    const auto fine_start = static_cast<int64_t>(last >> fine_bits) + 1;
    const Lines entries{1, fine_start + (int64_t{1} << fine_bits), 1};
    Roots made{scratch(entries), fine_start, fine_bits};
    kernels_.roots(stream_, grid(entries.count()), Out{made.table}, fine_start, fine_bits,
                   entries.count(), order, sign);
    return made;
  }

  // One item for each complex number of `lines`, which `to` gets.
  void step(int32_t what, const Array& from, int64_t from_length, const Array& to,
            const Lines& lines, const Roots& table) const {
    kernels_.step(stream_, grid(lines.count()), In{from}, Out{to}, In{table.table},
                  table.fine_start, table.fine_bits, lines.count(), what, from_length, lines.length,
                  lines.inner);
  }

  void step(int32_t what, const Array& from, int64_t from_length, const Array& to,
            const Lines& lines) const {
    step(what, from, from_length, to, lines, {from});  // It reads no table.
  }

  // The complex numbers in a cache line, which a CPU takes as one vector.
  int64_t vector_lanes() const { return is_gpu_ ? 1 : 64 / traits(dtype_).bytes; }
  uint64_t items_per_thread() const { return is_gpu_ ? 1 : 256; }

  ops::Grid grid(uint64_t items) const {
    return grid_for(beside_.device(), items, items_per_thread());
  }

  const StockhamKernels& kernels_for(int64_t lanes) const {
    static auto& cache = *new ops::DeviceCache<StockhamKernels, std::pair<kerna_dtype, int64_t>>;
    Device& device = beside_.device();
    return cache.get(device, {dtype_, lanes}, [&] {
      ops::Source source = complex_source(device, "FFT", dtype_);
      source.define("LANES", lanes).define("RUN", static_cast<int64_t>(items_per_thread()));
      source.define("HAS_DOUBLE", device.info().has_float64);
      const ops::Program program(device, source.include("fft/steps.h").include("fft/stockham.h"));
      StockhamKernels made{.pass = program.kernel("fft_pass")};
      if (lanes == 1) made = {program.kernel("fft_roots"), program.kernel("fft_step"), made.pass};
      return made;
    });
  }

  const Array& beside_;
  const kerna_dtype dtype_;
  Stream& stream_;
  const bool is_gpu_;
  const StockhamKernels& kernels_;
};

}  // namespace

void run_by_kernels(const FftShape& shape, bool is_inverse, const Array& from, const Array& to,
                    Stream& stream) {
  using Kind = FftShape::Kind;
  const Stockham stockham(to, shape.dtype, stream);
  const uint32_t last = shape.rank - 1;
  auto extents = shape.lengths;  // of the spectrum
  if (shape.kind != Kind::complex) extents[last] = extents[last] / 2 + 1;
  const auto lines_along = [&](uint32_t axis) {
    Lines lines{shape.outer, shape.lengths[axis], shape.inner};
    for (uint32_t other = 0; other < shape.rank; ++other) {
      if (other != axis) (other < axis ? lines.outer : lines.inner) *= extents[other];
    }
    return lines;
  };

  // The halved axis is the one next to the real numbers.
  std::optional<Array> source(from);
  for (uint32_t turn = 0; turn <= last; ++turn) {
    const uint32_t axis = shape.kind == Kind::to_real ? turn : last - turn;
    const Lines lines = lines_along(axis);
    const Array target = turn == last ? to : stockham.scratch(lines.with_length(extents[axis]));
    if (axis != last || shape.kind == Kind::complex) {
      stockham.complex(*source, target, lines, is_inverse ? 1 : -1);
    } else if (shape.kind == Kind::from_real) {
      stockham.from_real(*source, target, lines);
    } else {
      stockham.to_real(*source, target, lines);
    }
    source.emplace(target);
  }
}

}  // namespace kerna::fft
