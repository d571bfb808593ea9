// Holds one argument against its parameter. It refuses only what is surely wrong.
#pragma once

#include "core/launch/fast_path.hpp"
#include "core/launch/tensor_map.hpp"
#include "core/memory/texture.hpp"

namespace kerna {

// An argument whose handle, if it has one, has been looked up. A bad handle leaves all null.
struct Given {
  const kerna_arg& raw;
  const Array* array;
  const Texture* texture;
  const TensorMap* tensor_map = nullptr;
};

// Fills in `out`, which starts as zeros. A refusal continues the sentence "argument 2 (b) ".
void check_argument(const compile::Parameter& parameter, compile::Dialect dialect,
                    const Given& given, const Device& device, backend::Argument& out);

// The same for the pointer of a strided array, which is to the start of the array's memory.
void check_strided(const compile::Parameter& parameter, uint32_t ndim, const Given& given,
                   const Device& device, backend::Argument& out);

// For an argument that has passed one of those: compares a record's fields with the kernel's.
void check_fields(const compile::Parameter& parameter, const FastPath& fast_path,
                  const Given& given);

}  // namespace kerna
