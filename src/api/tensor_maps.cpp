// Entry points for tensor maps.
#include <cstring>

#include "api/handles.hpp"
#include "core/launch/tensor_map.hpp"

using namespace kerna;
using namespace kerna::api;

kerna_status kerna_tensor_map_create(kerna_array array, const kerna_tensor_map_options* options,
                                     kerna_tensor_map* out) {
  return publish(
      out, [&] { return std::make_shared<TensorMap>(*resolve(array), read_options(options)); });
}

kerna_status kerna_tensor_map_get_native(kerna_tensor_map map, void* bytes) {
  return guarded([&] {
    char& first = required(static_cast<char*>(bytes), "bytes");
    std::memcpy(&first, &resolve(map)->native(), KERNA_TENSOR_MAP_BYTES);
  });
}

kerna_status kerna_tensor_map_release(kerna_tensor_map map) { return release(map); }
