// Entry points for sorting, indexing and random numbers.
#include "ops/algorithms/algorithms.hpp"

#include <optional>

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

std::vector<Array> arrays_of(const kerna_array* handles, uint32_t count) {
  if (count != 0) required(handles, "indices");
  std::vector<Array> arrays;
  arrays.reserve(std::min<uint32_t>(count, KERNA_MAX_DIMS));
  for (kerna_array handle : std::span(handles, count)) arrays.push_back(*resolve(handle));
  return arrays;
}

// Publishes the array that `make` gives for the one of this handle, the options and their stream.
template <class Make>
kerna_status publish_result(kerna_array array, const kerna_index_options* given, kerna_array* out,
                            const Make& make) {
  return publish(out, [&] {
    const kerna_index_options options = read_options(given);
    std::shared_ptr<Array> result;
    with_stream(array, options.stream, [&](const Array& resolved, Stream& stream) {
      result = std::make_shared<Array>(make(resolved, options, stream));
    });
    return result;
  });
}

}  // namespace

kerna_status kerna_sort(kerna_array keys, kerna_array sorted, kerna_array order,
                        const kerna_sort_options* given) {
  return guarded([&] {
    const kerna_sort_options options = read_options(given);
    with_stream(keys, options.stream, [&](const Array& array, Stream& stream) {
      algorithms::sort(array, OptionalArray(sorted).get(), OptionalArray(order).get(), options,
                       stream);
    });
  });
}

kerna_status kerna_search(kerna_array table, kerna_array values, kerna_array places,
                          const kerna_sort_options* given) {
  return guarded([&] {
    const kerna_sort_options options = read_options(given);
    with_stream(places, options.stream, [&](const Array& result, Stream& stream) {
      algorithms::search(*resolve(table), *resolve(values), result, options, stream);
    });
  });
}

kerna_status kerna_histogram(kerna_array values, kerna_array edges, kerna_array weights,
                             kerna_array totals, kerna_stream stream) {
  return guarded([&] {
    with_stream(totals, stream, [&](const Array& result, Stream& chosen) {
      algorithms::histogram(*resolve(values), OptionalArray(edges).get(),
                            OptionalArray(weights).get(), result, chosen);
    });
  });
}

kerna_status kerna_gather(kerna_array source, const kerna_array* indices, uint32_t index_count,
                          const kerna_index_options* given, kerna_array* out) {
  return publish_result(
      source, given, out, [&](const Array& array, const auto& options, Stream& stream) {
        return algorithms::gather(array, arrays_of(indices, index_count), options, stream);
      });
}

kerna_status kerna_scatter(kerna_array target, const kerna_array* indices, uint32_t index_count,
                           kerna_array values, const kerna_index_options* given) {
  return guarded([&] {
    const kerna_index_options options = read_options(given);
    with_stream(target, options.stream, [&](const Array& array, Stream& stream) {
      algorithms::scatter(array, arrays_of(indices, index_count), *resolve(values), options,
                          stream);
    });
  });
}

kerna_status kerna_select(kerna_array source, kerna_array mask, kerna_array count,
                          const kerna_index_options* given, kerna_array* out) {
  const auto make = [&](const Array& /*leader*/, const auto& options, Stream& stream) {
    return algorithms::select(OptionalArray(source).get(), *resolve(mask),
                              OptionalArray(count).get(), options, stream);
  };
  return publish_result(source ? source : mask, given, out, make);
}

kerna_status kerna_random(kerna_array array, kerna_distribution distribution, kerna_arg a,
                          kerna_arg b, uint64_t seed, uint64_t draw, kerna_stream stream) {
  return guarded([&] {
    with_stream(array, stream, [&](const Array& result, Stream& chosen) {
      algorithms::random(result, distribution, a, b, seed, draw, chosen);
    });
  });
}
