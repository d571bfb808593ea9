// What the tests of the inner layers share.
#pragma once

#include <functional>
#include <string>

#include "compile/compile.hpp"
#include "compile/cuda/toolkit.hpp"
#include "compile/signature/kernel_index.hpp"
#include "harness.h"

#undef fail  // cmocka has a macro with the name of our function.

constexpr kerna::compile::CudaTarget hopper{90, 13000};

// Each skips the test if that compiler is missing.
kerna::compile::Toolkit nvrtc_alone();
kerna::compile::Toolkit with_nvcc();

kerna::compile::Source kernel_file(const char* name);

const kerna::compile::Signature& find_kernel(const std::vector<kerna::compile::Signature>& kernels,
                                             std::string_view name, const char* module_name);

// "KERNA_ERROR_TYPE: the message", or "no error".
std::string failure_of(const std::function<void()>& action);

// What a launch is checked against, in short:
//   f32*      a pointer; "const f32*" if it is never written, and "?*" if its type is unknown
//   i32       a number; "i64?" if it may be a pointer
//   {2 f32}   a struct or vector; "{3 f32 in 16}" if padded; "{mixed 16}" and "{? 8}" give its size
//   <8>       only a size
std::string summary(const kerna::compile::Signature& kernel);
std::string summary(const kerna::compile::Compiled& module, const char* kernel);

inline std::string write_text(const std::string& path, const std::string& content) {
  return write_file(path.c_str(), content.data(), content.size());
}

#define EXPECT_TEXT(actual, expected) expect_text(__FILE__, __LINE__, actual, expected)
void expect_text(const char* file, int line, const std::string& actual,
                 const std::string& expected);

#define EXPECT_REFUSED(expression, ...) \
  EXPECT_WORDS(failure_of([&] { expression; }).c_str(), __VA_ARGS__)
