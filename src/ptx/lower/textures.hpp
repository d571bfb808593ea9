// The instructions that use textures and surfaces.
#pragma once

#include "ptx/lower/instructions.hpp"

namespace kerna::ptx {

Handler sample, query_texture, use_surface;

// clang-format off
inline constexpr Row texture_rows[] = {
    {"tex", "u32 s32 f32", "1d 2d 3d a1d a2d cube acube v4 s32 f32 base level grad", "", "", sample},
    {"tld4", "u32 s32 f32", "r g b a 2d a2d cube acube v4 f32", "", "", sample},
    {"txq.width", "b32", "", "", "texture->size[0]", query_texture},
    {"txq.height", "b32", "", "", "queried_height(texture)", query_texture},
    {"txq.depth", "b32", "", "", "queried_depth(texture)", query_texture},
    {"suq.width", "b32", "", "", "texture->size[0]", query_texture},
    {"suq.height", "b32", "", "", "queried_height(texture)", query_texture},
    {"suq.depth", "b32", "", "", "queried_depth(texture)", query_texture},
    {"suld.b", "b8 b16 b32 b64", "1d 2d 3d a1d a2d v2 v4 ca cg cs cv trap clamp zero", "", "", use_surface},
    {"sust.b", "b8 b16 b32 b64", "1d 2d 3d a1d a2d v2 v4 wb cg cs wt trap clamp zero", "", "", use_surface},
};
// clang-format on

}  // namespace kerna::ptx
