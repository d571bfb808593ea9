// Checks what a new texture asks for, and puts it in a back end's terms.
#pragma once

#include "core/memory/array.hpp"

namespace kerna {

// `viewed` is the array that a view would have; null if there is none.
backend::TexelShape texel_shape_of(const Device& device, const Layout& layout, const Array* viewed,
                                   const kerna_texture_options& options);

backend::Sampling sampling_of(const backend::TexelShape& shape,
                              const kerna_texture_options& options);

}  // namespace kerna
