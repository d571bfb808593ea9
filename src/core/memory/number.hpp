// Numbers that callers pass, and their conversion to the type that a parameter or array declares.
// Refusals here continue a sentence: "argument 4 (n) " + "takes int32, but ...".
#pragma once

#include <kerna/kerna.h>

#include <string>

#include "support/dtype.hpp"

namespace kerna {

inline bool is_bare_number(const kerna_arg& arg) {
  return arg.kind == KERNA_ARG_INT || arg.kind == KERNA_ARG_UINT || arg.kind == KERNA_ARG_FLOAT;
}

inline bool is_number(const kerna_arg& arg) {
  return is_bare_number(arg) || (arg.kind == KERNA_ARG_VALUE && !is_record(arg.dtype));
}

// Refuses a KERNA_ARG_VALUE that contradicts itself. The rest here relies on that.
void check_value(const kerna_arg& arg);

// "the number 2.5", "an array".
std::string describe(const kerna_arg& arg);

// Stores a number as `dtype`, if it fits. An integer of unknown sign may be in either range.
void convert(const kerna_arg& number, kerna_dtype dtype, bool is_sign_known, uint64_t (&out)[2]);

}  // namespace kerna
