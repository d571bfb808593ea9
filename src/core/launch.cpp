#include "core/launch.hpp"

#include "support/error.hpp"
#include "support/inline_vector.hpp"

namespace kerna {
namespace {

using backend::Argument;

// Turns the caller's arguments into the back end's, one for each of the kernel's parameters.
class BoundArguments {
 public:
  BoundArguments(const Function& function, std::span<const Given> given, uint64_t shared_bytes)
      : device_(function.context->device()) {
    // A CUDA program gives the size of its shared memory with the grid, and may do so here too.
    const bool lacks_local =
        function.local_count == 1 && given.size() + 1 == function.inputs.size();
    if (given.size() != function.inputs.size() && !(lacks_local && shared_bytes != 0)) {
      fail(KERNA_ERROR_TYPE, "takes {}, but got {}.{}", counted(function.inputs.size(), "argument"),
           given.size(),
           lacks_local ? " Its __local parameter takes a size, or the launch's shared bytes." : "");
    }

    const Given* next = given.data();
    for (const Function::Input& input : function.inputs) {
      if (lacks_local && input.parameter->kind == KERNA_PARAM_LOCAL) [[unlikely]] {
        arguments_.emplace_back(Argument{.kind = Argument::Kind::local, .bytes = shared_bytes});
        continue;
      }
      const Given& argument = *next++;
      if (!add_everyday(input, argument)) [[unlikely]] {
        add(function, input, argument, static_cast<size_t>(&argument - given.data()));
      }
    }
    accesses_.emplace_back(function.program.get(), all_bytes, false, &function.program_stamp);
  }

  std::span<const Argument> arguments() { return arguments_.items(); }
  std::span<const Access> accesses() { return accesses_.items(); }
  uint64_t local_bytes() const { return local_bytes_; }

 private:
  bool add_everyday(const Function::Input& input, const Given& given) {
    const Shortcut& shortcut = input.shortcut;
    if (given.raw.kind != KERNA_ARG_ARRAY) {
      uint64_t bits = 0;
      if (!shortcut.takes_number(given.raw, bits)) return false;
      arguments_.emplace_back(Argument::Kind::value, false, shortcut.bytes(), nullptr)
          .immediate[0] = bits;
      return true;
    }
    const Array* array = given.array;
    if (!array || !shortcut.takes_array(*array)) return false;
    const bool is_strided = input.strided_ndim.has_value();
    if (is_strided && array->layout().ndim != *input.strided_ndim) return false;
    const bool is_written = shortcut.is_written();
    arguments_.emplace_back(array->pointer(is_strided ? 0 : array->place().offset, is_written));
    accesses_.emplace_back(array->access(is_written));
    if (is_strided) add_layout(*array);
    return true;
  }

  [[gnu::noinline]] void add(const Function& function, const Function::Input& input,
                             const Given& given, size_t index) {
    const compile::Parameter& parameter = *input.parameter;
    Argument& argument = arguments_.emplace_back();
    try {
      if (input.strided_ndim) {
        check_strided(parameter, *input.strided_ndim, given, device_, argument);
        add_layout(*given.array);
      } else {
        check_argument(parameter, given, device_, argument);
      }
    } catch (const Error& error) {
      throw error.prefixed(parameter.name.empty()
                               ? text("argument {} ", index + 1)
                               : text("argument {} ({}) ", index + 1, parameter.name));
    }
    if (argument.kind == Argument::Kind::memory) {
      accesses_.emplace_back(given.array->access(argument.is_written));
    } else if (argument.kind == Argument::Kind::texture) {
      accesses_.emplace_back(given.texture->access(argument.is_written));
      add_samplers(function.signature, *argument.texture);
    } else if (argument.kind == Argument::Kind::local &&
               __builtin_add_overflow(local_bytes_, argument.bytes, &local_bytes_)) {
      local_bytes_ = UINT64_MAX;
    }
  }

  void add_layout(const Array& array) {
    const auto add_integer = [&](auto value) {
      arguments_.emplace_back(Argument{.bytes = 8, .immediate = {static_cast<uint64_t>(value)}});
    };
    const Layout& layout = array.layout();
    add_integer(array.is_empty() ? 0 : array.place().offset);
    for (uint32_t axis = 0; axis < layout.ndim; ++axis) add_integer(layout.extents[axis]);
    for (uint32_t axis = 0; axis < layout.ndim; ++axis) add_integer(layout.strides[axis]);
  }

  void add_samplers(const compile::Signature& signature, const backend::Texture& texture) {
    const std::vector<compile::Parameter>& parameters = signature.parameters;
    while (arguments().size() < parameters.size() && parameters[arguments().size()].is_sampler) {
      arguments_.emplace_back(Argument{.kind = Argument::Kind::sampler, .texture = &texture});
    }
  }

  const Device& device_;

  InlineVector<Argument, KERNA_MAX_ARGS> arguments_;
  InlineVector<Access, KERNA_MAX_ARGS + 1> accesses_;
  uint64_t local_bytes_ = 0;
};

}  // namespace

void launch(const Function& function, const kerna_launch_config& config, GridUnit unit,
            Stream* stream, std::span<const Given> arguments) {
  try {
    const Device& device = function.context->device();
    const backend::KernelLimits& limits = function.kernel.limits;
    Stream& chosen = function.context->choose(stream);
    BoundArguments bound(function, arguments, config.shared_bytes);
    const backend::Geometry geometry = plan_geometry(config, unit, limits, device.description());
    const uint64_t shared_bytes = std::max(config.shared_bytes, bound.local_bytes());
    if (shared_bytes > limits.max_dynamic_shared_bytes) {
      fail(KERNA_ERROR_VALUE,
           "{} bytes of dynamic shared (__local) memory are over the limit of {} for this kernel "
           "on {}.",
           shared_bytes, limits.max_dynamic_shared_bytes, device.info().id);
    }
    if (is_empty(geometry.grid)) return;
    chosen.launch(bound.accesses(), {&function.kernel, geometry, bound.arguments()});
  } catch (const Error& error) {
    throw error.prefixed(function.description + ": ");
  }
}

}  // namespace kerna
