// The instructions that use textures and surfaces.
#pragma once

#include "ptx/lower/instructions.hpp"

namespace kerna::ptx {

Handler sample, use_surface;

// clang-format off
inline constexpr Row texture_rows[] = {
    {"tex", "u32 s32 f32", "1d 2d 3d v4 s32 f32 level", "", "", sample},
    {"suld.b", "b8 b16 b32 b64", "1d 2d 3d v2 v4 ca cg cs cv trap clamp zero", "", "", use_surface},
    {"sust.b", "b8 b16 b32 b64", "1d 2d 3d v2 v4 wb cg cs wt trap clamp zero", "", "", use_surface},
};
// clang-format on

}  // namespace kerna::ptx
