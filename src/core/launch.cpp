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

    const std::vector<compile::Parameter>& parameters = function.signature.parameters;
    const Function::Input* input = function.inputs.data();
    size_t next = 0;
    while (arguments().size() < parameters.size()) {
      const compile::Parameter& parameter = parameters[arguments().size()];
      if (parameter.is_sampler) {
        add_sampler(parameter);
        continue;
      }
      if (lacks_local && parameter.kind == KERNA_PARAM_LOCAL) {
        arguments_.emplace_back(Argument{.kind = Argument::Kind::local, .bytes = shared_bytes});
      } else {
        add(*input, given[next], next);
        ++next;
      }
      ++input;
    }
    accesses_.emplace_back(function.program.get(), all_bytes, false);
  }

  std::span<const Argument> arguments() { return arguments_.items(); }
  std::span<const Access> accesses() { return accesses_.items(); }
  uint64_t local_bytes() const { return local_bytes_; }

 private:
  void add(const Function::Input& input, const Given& given, size_t index) {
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
      last_texture_ = argument.texture;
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

  void add_sampler(const compile::Parameter& parameter) {
    if (!last_texture_) {
      fail(KERNA_ERROR_UNSUPPORTED,
           "the sampler {} must follow the image that it samples, whose texture then fills it.",
           parameter.name);
    }
    arguments_.emplace_back(Argument{.kind = Argument::Kind::sampler, .texture = last_texture_});
  }

  const Device& device_;
  const backend::Texture* last_texture_ = nullptr;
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
