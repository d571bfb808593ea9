#include "ops/operation/definition.hpp"

#include <algorithm>

#include "compile/source/text_encoding.hpp"
#include "compile/source/tokens.hpp"
#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna::ops::operation {
namespace {

constexpr size_t long_text_tokens = 2500;

std::string cleaned(std::string_view given) {
  std::string clean(given);
  compile::normalize_text(clean);
  return clean;
}

std::string optional_text(const char* given) {
  std::string clean = cleaned(given ? given : "");
  return compile::Tokenizer(clean).next().text.empty() ? "" : clean;
}

std::string checked_name(const char* given) {
  const std::string_view name = given ? given : "";
  const compile::Token token = compile::Tokenizer(name).next();
  if (name.empty() || token.text != name || !token.is_name()) {
    fail(KERNA_ERROR_VALUE, "needs a name that C allows, not \"{}\".", name);
  }
  if (name.starts_with("kerna_") || name.starts_with("KERNA_")) {
    fail(KERNA_ERROR_VALUE, "needs another name: those that start as {} does are Kerna's.", name);
  }
  return std::string(name);
}

Type checked_type(kerna_dtype dtype, uint32_t bytes, const char* name) {
  Type type;
  try {
    type = {Element::of(dtype, bytes), optional_text(name)};
  } catch (const Error& error) {
    throw error.prefixed("has a wrong type: ");
  }
  if (type.element.dtype == KERNA_RECORD && type.name.empty()) {
    fail(KERNA_ERROR_TYPE, "is a record, so it needs the name of its C type.");
  }
  return type;
}

void check_total(const Operand& operand) {
  if (operand.finds_position()) {
    const Family family = traits(operand.total.element.dtype).family;
    if (family == Family::none || family == Family::complex || !operand.total.name.empty()) {
      fail(KERNA_ERROR_TYPE, "compares bools, integers or real numbers; name one in total_dtype.");
    }
    if (operand.finish.empty() && !is_integer(operand.stored.element.dtype)) {
      fail(KERNA_ERROR_TYPE, "gives an index, so its dtype must be an integer's.");
    }
  } else if (operand.combine.empty()) {
    fail(KERNA_ERROR_VALUE, "needs an expression that combines a and b, such as \"a + b\".");
  }
  if (operand.role == KERNA_ROLE_EXCLUSIVE_SCAN && operand.neutral.empty()) {
    fail(KERNA_ERROR_VALUE, "is an exclusive scan, so it needs a neutral value to start with.");
  }
}

Operand checked_operand(const kerna_operand& given) {
  if (given.role < KERNA_ROLE_IN || given.role > KERNA_ROLE_EXCLUSIVE_SCAN) {
    fail(KERNA_ERROR_VALUE, "has {} for a role, which is none; see kerna_role.", given.role);
  }
  Operand operand{.name = checked_name(given.name),
                  .role = given.role,
                  .stored = checked_type(given.dtype, given.bytes, given.type),
                  .combine = optional_text(given.combine),
                  .neutral = optional_text(given.neutral),
                  .finish = optional_text(given.finish),
                  .axes = given.axes};
  const bool has_own_total = given.total_dtype != KERNA_UNKNOWN || given.total_type;
  const bool combines = !operand.combine.empty() || !operand.neutral.empty();
  if ((!operand.has_total() && (has_own_total || combines || !operand.finish.empty())) ||
      (operand.finds_position() && combines) || (given.axes != 0 && !operand.is_index())) {
    fail(KERNA_ERROR_VALUE, "sets fields that mean nothing for its role.");
  }
  if (operand.is_index() && (!is_integer(given.dtype) || !operand.stored.name.empty())) {
    fail(KERNA_ERROR_TYPE, "is an index, so its type must be an integer's.");
  }
  if (!operand.has_total()) return operand;
  if (has_own_total || operand.finds_position()) {
    operand.total = checked_type(given.total_dtype, given.total_bytes, given.total_type);
  } else {
    operand.total = operand.stored;
  }
  check_total(operand);
  return operand;
}

// As a C compiler lays out the struct, if each member needs all the alignment that it can.
uint64_t totals_size(std::span<const Operand> operands) {
  uint64_t bytes = 0;
  uint64_t widest = 1;
  const auto add = [&](uint64_t size, uint64_t alignment) {
    bytes = (bytes + alignment - 1) / alignment * alignment + size;
    widest = std::max(widest, alignment);
  };
  for (const Operand& operand : operands) {
    const auto& [element, name] = operand.total;
    if (!operand.has_total()) continue;
    if (operand.finds_position()) {
      add(16, 8);
    } else if (name.empty() && traits(element.dtype).family == Family::real && element.bytes == 2) {
      add(4, 4);
    } else {
      add(element.bytes, element.bytes & -element.bytes);
    }
    if (operand.neutral.empty() && !operand.finds_position()) add(1, 1);
  }
  add(0, widest);
  return bytes;
}

void summarize(Definition& definition) {
  std::vector<Operand>& operands = definition.operands;
  const auto has = [&](auto property) { return std::ranges::any_of(operands, property); };
  const bool reduces = has(&Operand::is_reduced);
  const bool scans = has(&Operand::is_scanned);
  if (reduces && scans) fail(KERNA_ERROR_VALUE, "one operation cannot both reduce and scan.");
  if (scans && has([](const Operand& each) { return each.role == KERNA_ROLE_WHOLE_IN_OUT; })) {
    fail(KERNA_ERROR_VALUE, "a scan cannot write to a whole array, since its code may run twice.");
  }
  definition.kind = reduces ? Kind::reduce : scans ? Kind::scan : Kind::map;
  definition.totals_bytes = totals_size(operands);
  if (definition.totals_bytes > max_totals_bytes) {
    fail(KERNA_ERROR_UNSUPPORTED, "its totals take {} bytes, and the limit is {}; split it in two.",
         definition.totals_bytes, max_totals_bytes);
  }
  definition.needs_elements =
      has([](const Operand& each) { return each.is_reduced() && each.neutral.empty(); });
  if (has(&Operand::finds_position)) {
    operands.push_back({.role = KERNA_ROLE_INDEX, .stored = {Element::of(KERNA_INT64, 0)}});
  }
  for (const bool wants_stored : {true, false}) {
    for (size_t at = 0; at < operands.size(); ++at) {
      const Operand& operand = operands[at];
      if (wants_stored ? operand.is_stored() : operand.role == KERNA_ROLE_IN) {
        definition.by_priority.push_back(static_cast<uint8_t>(at));
      }
    }
  }
}

bool is_long_text(std::initializer_list<std::string_view> texts) {
  size_t count = 0;
  for (const std::string_view lines : texts) {
    compile::Tokenizer tokenizer(lines);
    while (count <= long_text_tokens && !tokenizer.next().text.empty()) ++count;
  }
  return count > long_text_tokens;
}

std::vector<Failure> listed_failures(const kerna_operation_options& options) {
  std::vector<Failure> failures;
  for (uint64_t at = 0; at < options.failure_count; ++at) {
    if (!options.failure_messages || !options.failure_messages[at]) {
      fail(KERNA_ERROR_VALUE, "failure {} has no message.", at + 1);
    }
    failures.push_back(
        {options.failure_messages[at], options.failure_codes ? options.failure_codes[at] : 0});
  }
  return failures;
}

}  // namespace

Definition::Definition(std::span<const kerna_operand> given, std::string_view statements,
                       const kerna_operation_options& options)
    : name(compile::valid_utf8(options.name && *options.name ? options.name : "operation")),
      code(cleaned(statements)),
      preamble(optional_text(options.preamble)),
      order(options.order),
      format(options.format),
      allows_fma(options.allows_fma != 0),
      allows_fast_math(options.allows_fast_math != 0),
      is_long(is_long_text({code, preamble})) {
  try {
    Layout::dense({KERNA_UINT8, 1}, {}, order);
    if (format != KERNA_FORMAT_AUTO && format != KERNA_FORMAT_CUDA &&
        format != KERNA_FORMAT_OPENCL) {
      fail(KERNA_ERROR_VALUE, "its format must be CUDA C or OpenCL C, not {}.", format);
    }
    if (given.empty() || given.size() > KERNA_MAX_OPERANDS) {
      fail(KERNA_ERROR_VALUE, "it has {}, but needs from 1 to {}.",
           counted(given.size(), "operand"), KERNA_MAX_OPERANDS);
    }
    for (const char* const* flag = options.options; flag && *flag; ++flag) {
      flags.emplace_back(*flag);
    }
    failures = listed_failures(options);
    for (const kerna_operand& each : given) {
      try {
        Operand operand = checked_operand(each);
        if (std::ranges::count(operands, operand.name, &Operand::name) != 0) {
          fail(KERNA_ERROR_VALUE, "has the name of an earlier one, {}.", operand.name);
        }
        argument_count += operand.is_index() ? 0 : 1;
        operands.push_back(std::move(operand));
      } catch (const Error& error) {
        throw error.prefixed(text("operand {} ", operands.size() + 1));
      }
    }
    summarize(*this);
  } catch (const Error& error) {
    throw error.prefixed(text("cannot prepare {}: ", name));
  }
}

}  // namespace kerna::ops::operation
