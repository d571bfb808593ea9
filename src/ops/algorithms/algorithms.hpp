// Sorting, indexing and random numbers, as kerna.h describes them. An optional array may be null.
#pragma once

#include <span>

#include "core/memory/array.hpp"

namespace kerna::ops::algorithms {

void sort(const Array& keys, const Array* sorted, const Array* order,
          const kerna_sort_options& options, Stream& stream);
void search(const Array& table, const Array& values, const Array& places,
            const kerna_sort_options& options, Stream& stream);
void histogram(const Array& values, const Array* edges, const Array* weights, const Array& totals,
               Stream& stream);

Array gather(const Array& source, std::span<const Array> indices,
             const kerna_index_options& options, Stream& stream);
void scatter(const Array& target, std::span<const Array> indices, const Array& values,
             const kerna_index_options& options, Stream& stream);
Array select(const Array* source, const Array& mask, const Array* count,
             const kerna_index_options& options, Stream& stream);

void random(const Array& array, kerna_distribution distribution, const kerna_arg& a,
            const kerna_arg& b, uint64_t seed, uint64_t draw, Stream& stream);

}  // namespace kerna::ops::algorithms
