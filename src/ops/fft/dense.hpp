// Transforms of dense arrays, to which fft.cpp reduces all others.
//
// The two engines have one contract, which is cuFFT's; see backend::FftCall. So all that leads up
// to them is the same on every device, and is tested on any.
#pragma once

#include "ops/kernel.hpp"

namespace kerna::fft {

using backend::FftShape;

// The engines.
void run_by_library(const FftShape& shape, bool is_inverse, const Array& from, const Array& to,
                    Stream& stream);
void run_by_kernels(const FftShape& shape, bool is_inverse, const Array& from, const Array& to,
                    Stream& stream);

// Sets complex numbers to `factor` times others, or times their conjugates. `to` may be `from`.
void scale(const Array& from, const Array& to, double factor, bool conjugates, Stream& stream);

// Makes a half spectrum that of real numbers, by dropping what would give imaginary parts.
void symmetrize(const FftShape& shape, const Array& spectrum, Stream& stream);

// For the programs: the start of one that computes in `dtype`, and a number as its `Real`.
ops::Source complex_source(const Device& device, std::string name, kerna_dtype dtype);
void add_real(ops::Arguments& arguments, kerna_dtype dtype, double value);

// For kernels in which each thread takes `run` items.
ops::Grid grid_for(const Device& device, uint64_t items, uint64_t run);

}  // namespace kerna::fft
