// Entry points for sorting, indexing and random numbers.
#include "ops/algorithms/algorithms.hpp"

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "api/handles.hpp"

using namespace kerna;
using namespace kerna::api;
namespace algorithms = ops::algorithms;

namespace {

// An array whose handle may be null.
class OptionalArray {
 public:
  explicit OptionalArray(kerna_array handle) {
    if (handle) pinned_.emplace(resolve(handle));
  }

  const Array* get() const { return pinned_ ? pinned_->get() : nullptr; }

 private:
  std::optional<Pinned<Array>> pinned_;
};

using Handles = std::span<const kerna_array>;

Handles index_handles(const kerna_array* indices, uint32_t count) {
  if (count != 0) required(indices, "indices");
  return {indices, count};
}

std::vector<Array> arrays_of(Handles handles) {
  std::vector<Array> arrays;
  arrays.reserve(std::min<size_t>(handles.size(), KERNA_MAX_DIMS));
  for (kerna_array handle : handles) arrays.push_back(*resolve(handle));
  return arrays;
}

// The array that `make` gives for the one of this handle, the options and their stream.
template <class Make>
std::shared_ptr<Array> result_of(kerna_array array, Handles others,
                                 const kerna_index_options* given, const Make& make) {
  const kerna_index_options options = read_options(given);
  std::shared_ptr<Array> result;
  with_stream(array, others, options.stream, [&](const Array& resolved, Stream& stream) {
    result = std::make_shared<Array>(make(resolved, options, stream));
  });
  return result;
}

}  // namespace

kerna_status kerna_sort(kerna_array keys, kerna_array sorted, kerna_array order,
                        const kerna_sort_options* given) {
  return guarded([&] {
    const kerna_sort_options options = read_options(given);
    with_stream(keys, std::array{sorted, order}, options.stream,
                [&](const Array& array, Stream& stream) {
                  algorithms::sort(array, OptionalArray(sorted).get(), OptionalArray(order).get(),
                                   options, stream);
                });
  });
}

kerna_status kerna_search(kerna_array table, kerna_array values, kerna_array places,
                          const kerna_sort_options* given) {
  return guarded([&] {
    const kerna_sort_options options = read_options(given);
    with_stream(places, std::array{table, values}, options.stream,
                [&](const Array& result, Stream& stream) {
                  algorithms::search(*resolve(table), *resolve(values), result, options, stream);
                });
  });
}

kerna_status kerna_histogram(kerna_array values, kerna_array edges, kerna_array weights,
                             kerna_array totals, kerna_stream stream) {
  return guarded([&] {
    with_stream(totals, std::array{values, edges, weights}, stream,
                [&](const Array& result, Stream& chosen) {
                  algorithms::histogram(*resolve(values), OptionalArray(edges).get(),
                                        OptionalArray(weights).get(), result, chosen);
                });
  });
}

kerna_status kerna_gather(kerna_array source, const kerna_array* indices, uint32_t index_count,
                          const kerna_index_options* given, kerna_array* out) {
  return publish(out, [&] {
    const Handles handles = index_handles(indices, index_count);
    return result_of(source, handles, given,
                     [&](const Array& array, const auto& options, Stream& stream) {
                       return algorithms::gather(array, arrays_of(handles), options, stream);
                     });
  });
}

kerna_status kerna_scatter(kerna_array target, const kerna_array* indices, uint32_t index_count,
                           kerna_array values, const kerna_index_options* given) {
  return guarded([&] {
    const kerna_index_options options = read_options(given);
    const Handles handles = index_handles(indices, index_count);
    std::vector<kerna_array> others(handles.begin(), handles.end());
    others.push_back(values);
    with_stream(target, others, options.stream, [&](const Array& array, Stream& stream) {
      algorithms::scatter(array, arrays_of(handles), *resolve(values), options, stream);
    });
  });
}

kerna_status kerna_select(kerna_array source, kerna_array mask, kerna_array count,
                          const kerna_index_options* given, kerna_array* out) {
  const auto make = [&](const Array& /*leader*/, const auto& options, Stream& stream) {
    return algorithms::select(OptionalArray(source).get(), *resolve(mask),
                              OptionalArray(count).get(), options, stream);
  };
  return publish(out, [&] {
    return result_of(source ? source : mask, std::array{mask, count}, given, make);
  });
}

kerna_status kerna_random(kerna_array array, kerna_distribution distribution, kerna_arg a,
                          kerna_arg b, uint64_t seed, uint64_t draw, kerna_stream stream) {
  return guarded([&] {
    with_stream(array, stream, [&](const Array& result, Stream& chosen) {
      algorithms::random(result, distribution, a, b, seed, draw, chosen);
    });
  });
}
