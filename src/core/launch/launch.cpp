#include "core/launch/launch.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/uninitialized_array.hpp"

namespace kerna {
namespace {

using backend::Argument;

// Where the next of the back end's arguments, and the next access, go. It is passed by value, so
// that it stays in registers.
struct Cursor {
  void add_value(uint64_t bytes, uint64_t bits) {
    argument->kind = Argument::Kind::value;
    argument->is_written = false;
    argument->texture = nullptr;
    argument->bytes = bytes;
    argument->external = nullptr;
    argument->immediate[0] = bits;
    ++argument;
  }

  void add_layout(const Array& array) {
    const Layout& layout = array.layout();
    add_value(8, array.is_empty() ? 0 : array.place().offset);
    for (const int64_t extent : layout.shape()) add_value(8, static_cast<uint64_t>(extent));
    for (const int64_t stride : std::span(layout.strides).first(layout.ndim)) {
      add_value(8, static_cast<uint64_t>(stride));
    }
  }

  // False, having added nothing, unless the parameter's fast path takes the argument.
  bool add_by_fast_path(const Function::Input& input, const Given& given) {
    const FastPath& fast_path = input.fast_path;
    if (given.raw.kind != KERNA_ARG_ARRAY) {
      uint64_t bits = 0;
      if (!fast_path.takes_number(given.raw, bits)) return false;
      add_value(fast_path.bytes(), bits);
      return true;
    }
    const Array* array = given.array;
    if (!array || !fast_path.takes_array(*array)) return false;
    const bool is_strided = input.strided_ndim.has_value();
    if (is_strided && array->layout().ndim != *input.strided_ndim) return false;
    const bool is_written = fast_path.is_written();
    new (argument++) Argument(array->pointer(is_strided ? 0 : array->place().offset, is_written));
    new (access++) Access(array->access(is_written));
    if (is_strided) add_layout(*array);
    return true;
  }

  Argument* argument;
  Access* access;
};

// Checks argument number `index` in full, and adds it with the parameters that it implies.
[[gnu::noinline]] Cursor add_checked(Cursor next, const Function& function,
                                     const Function::Input& input, const Given& given,
                                     size_t index) {
  const compile::Parameter& parameter = *input.parameter;
  const Device& device = function.context->device();
  Argument& argument = *next.argument++ = {};
  try {
    if (input.strided_ndim) {
      check_strided(parameter, *input.strided_ndim, given, device, argument);
      next.add_layout(*given.array);
    } else {
      check_argument(parameter, function.signature.dialect, given, device, argument);
    }
    check_fields(parameter, input.fast_path, given);
  } catch (const Error& error) {
    throw error.prefixed(parameter.name.empty()
                             ? text("argument {} ", index + 1)
                             : text("argument {} ({}) ", index + 1, parameter.name));
  }
  if (argument.kind == Argument::Kind::memory) {
    const Array& array = *given.array;
    const bool may_go_past = given.raw.kind == KERNA_ARG_UNCHECKED;
    *next.access++ = may_go_past ? array.access_onward() : array.access(argument.is_written);
  } else if (given.tensor_map) {
    *next.access++ = given.tensor_map->access(function.signature.needs.may_store_tensors);
  } else if (argument.kind == Argument::Kind::texture) {
    *next.access++ = given.texture->sampler_access();
    *next.access++ = given.texture->texel_access(argument.is_written);
    for (const auto* after = &parameter + 1;
         after <= &function.signature.parameters.back() && after->is_sampler; ++after) {
      *next.argument++ = {.kind = Argument::Kind::sampler, .texture = argument.texture};
    }
  }
  return next;
}

// For a launch whose count of arguments differs from the kernel's. That is right in one case: a
// CUDA program gives the size of its shared memory with the grid, and may do so on OpenCL too.
[[gnu::noinline]] Cursor add_with_implied_local(Cursor next, const Function& function,
                                                std::span<const Given> given,
                                                uint64_t shared_bytes) {
  const bool lacks_local = function.local_count == 1 && given.size() + 1 == function.inputs.size();
  if (!lacks_local || shared_bytes == 0) {
    fail(KERNA_ERROR_TYPE, "takes {}, but got {}.{}", counted(function.inputs.size(), "argument"),
         given.size(),
         lacks_local ? " Its __local parameter takes a size, or the launch's shared bytes." : "");
  }
  size_t index = 0;
  for (const Function::Input& input : function.inputs) {
    if (input.parameter->kind == KERNA_PARAM_LOCAL) {
      *next.argument++ = {.kind = Argument::Kind::local, .bytes = shared_bytes};
      continue;
    }
    if (!next.add_by_fast_path(input, given[index]))
      next = add_checked(next, function, input, given[index], index);
    ++index;
  }
  return next;
}

[[gnu::noinline]] void check_shared(const Function& function, std::span<const Argument> arguments,
                                    uint64_t shared_bytes) {
  uint64_t local_bytes = 0;
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::local &&
        __builtin_add_overflow(local_bytes, argument.bytes, &local_bytes)) {
      local_bytes = UINT64_MAX;
    }
  }
  const uint64_t wanted = std::max(shared_bytes, local_bytes);
  const uint64_t limit = function.kernel.limits.max_dynamic_shared_bytes;
  if (wanted <= limit) return;
  fail(
      KERNA_ERROR_VALUE,
      "{} bytes of dynamic shared (__local) memory are over the limit of {} for this kernel on {}.",
      wanted, limit, function.context->device().info().id);
}

}  // namespace

void launch(const Function& function, const kerna_launch_config& config, GridUnit unit,
            Stream* stream, std::span<const Given> given) {
  try {
    Stream& chosen = function.context->choose(stream);
    UninitializedArray<Argument, KERNA_MAX_ARGS> arguments;
    UninitializedArray<Access, 2 * KERNA_MAX_ARGS + 1> accesses;
    Cursor next{arguments.data(), accesses.data()};
    *next.access++ = {function.program.get(), all_bytes, function.may_write_variables,
                      &function.program_stamp};
    if (given.size() == function.inputs.size()) [[likely]] {
      const Function::Input* input = function.inputs.data();
      for (const Given& argument : given) {
        if (!next.add_by_fast_path(*input, argument)) [[unlikely]] {
          next = add_checked(next, function, *input, argument,
                             static_cast<size_t>(&argument - given.data()));
        }
        ++input;
      }
    } else {
      next = add_with_implied_local(next, function, given, config.shared_bytes);
    }
    if (function.report) new (next.argument++) Argument(function.report->argument());

    backend::Launch checked{&function.kernel,
                            plan_geometry(config, unit, function.kernel.limits, function.device),
                            {arguments.data(), next.argument}};
    if (config.shared_bytes != 0 || function.local_count != 0) {
      check_shared(function, checked.arguments, config.shared_bytes);
    }
    if (function.attributes.has_work(config)) [[unlikely]] {
      function.attributes.plan(config, unit, checked);
    }
    if (!is_empty(checked.geometry.grid)) chosen.launch({accesses.data(), next.access}, checked);
  } catch (const Error& error) {
    throw error.prefixed(function.description + ": ");
  }
}

uint64_t max_cooperative_blocks(const Function& function, kerna_launch_config config) {
  try {
    std::ranges::fill(config.grid, 1);
    const backend::Geometry geometry =
        plan_any_geometry(config, GridUnit::blocks, function.kernel.limits, function.device);
    check_shared(function, {}, config.shared_bytes);
    return function.attributes.max_cooperative_blocks(config, geometry);
  } catch (const Error& error) {
    throw error.prefixed(function.description + ": ");
  }
}

}  // namespace kerna
