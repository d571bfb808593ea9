// What the caller says of an operation, checked and copied.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/launch/failures.hpp"
#include "core/memory/layout.hpp"

namespace kerna::ops::operation {

// A thread holds several of them, and a block one for each thread.
constexpr uint64_t max_totals_bytes = 256;

struct Type {
  // The most that a C type of its size can need.
  uint64_t alignment() const { return std::min<uint64_t>(element.bytes & -element.bytes, 32); }
  bool operator==(const Type&) const = default;

  Element element{};
  std::string name;  // in the caller's text; empty for the dtype's usual one
};

struct Operand {
  bool is_whole() const { return role == KERNA_ROLE_WHOLE || role == KERNA_ROLE_WHOLE_IN_OUT; }
  bool is_index() const { return role == KERNA_ROLE_INDEX; }
  bool finds_position() const { return role == KERNA_ROLE_ARGMIN || role == KERNA_ROLE_ARGMAX; }
  bool is_reduced() const { return role == KERNA_ROLE_REDUCE || finds_position(); }
  bool is_scanned() const { return role >= KERNA_ROLE_SCAN; }
  bool has_total() const { return role >= KERNA_ROLE_REDUCE; }
  // These two are of each element.
  bool is_loaded() const { return role == KERNA_ROLE_IN || role == KERNA_ROLE_IN_OUT; }
  bool is_stored() const {
    return role == KERNA_ROLE_OUT || role == KERNA_ROLE_IN_OUT || is_scanned();
  }
  bool is_result() const { return role == KERNA_ROLE_OUT || has_total(); }
  bool is_written() const {
    return is_result() || role == KERNA_ROLE_IN_OUT || role == KERNA_ROLE_WHOLE_IN_OUT;
  }

  std::string name;  // empty for the index that argmin and argmax add
  kerna_role role;
  Type stored;
  Type total;
  std::string combine;
  std::string neutral;
  std::string finish;
  uint32_t axes = 0;
};

enum class Kind { map, reduce, scan };

struct Definition {
  Definition(std::span<const kerna_operand> given, std::string_view statements,
             const kerna_operation_options& options);

  std::string name;
  std::string code;
  std::string preamble;
  kerna_order order;
  kerna_format format;
  bool allows_fma;
  bool allows_fast_math;
  std::vector<std::string> flags;
  std::vector<Failure> failures;

  std::vector<Operand> operands;
  Kind kind = Kind::map;
  uint32_t argument_count = 0;
  // The operands that are loaded or stored, with those first whose layout matters most.
  std::vector<uint8_t> by_priority;
  uint64_t totals_bytes = 0;    // at least those of the kernel's struct
  bool needs_elements = false;  // to reduce, since some operand has no neutral value
  // Its text is too long to compile once for each element that a thread takes at a time.
  bool is_long = false;
};

}  // namespace kerna::ops::operation
