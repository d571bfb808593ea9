// How large PTX may be. Each limit keeps a refusal quick and small; docs/limits.md states them.
#pragma once

#include <cstdint>

namespace kerna::ptx {

// Reading, on every device.
constexpr uint64_t max_declarations = 1'000'000;  // outside bodies, parameters included
constexpr uint64_t max_modifiers = 32;            // of an instruction or declaration
constexpr uint64_t max_dimensions = 32;
constexpr uint64_t max_operands = 4096;  // of an instruction, with their parts
constexpr uint64_t max_operand_nesting = 64;
// Of a kernel's body. A larger one still loads, but its launches are checked less.
constexpr uint64_t max_studied_bytes = 16 << 20;

// Translating a kernel.
constexpr uint64_t max_statements = 400'000;  // with its calls inlined
// A longer kernel is not optimised, since that would take minutes. -G asks for no speed.
constexpr uint64_t max_optimized_steps = 15'000;
constexpr uint64_t max_optimized_debug_steps = 3'000;
// Nor is one with more of these, whose time goes to the products, which always are.
constexpr uint64_t max_optimized_exchanges = 1'000;
constexpr uint64_t max_scope_nesting = 256;
constexpr uint64_t max_loop_nesting = 256;
constexpr uint64_t max_call_depth = 200;
constexpr uint64_t max_waits = 65'000;           // A thread notes its own in 16 bits.
constexpr uint64_t max_live_steps = 30'000'000;  // registers times the blocks that they live in
constexpr uint64_t max_parameter_bytes = 32764;
constexpr uint64_t max_frame_bytes = 512 << 10;
constexpr uint64_t recursion_bytes = 32 << 10;
constexpr uint64_t max_initialized_bytes = 1 << 30;

}  // namespace kerna::ptx
