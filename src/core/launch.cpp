#include "core/launch.hpp"

#include "support/error.hpp"
#include "support/inline_vector.hpp"

namespace kerna {
namespace {

using backend::Argument;

// Turns the caller's arguments into the back end's, one for each of the kernel's parameters.
class BoundArguments {
 public:
  BoundArguments(const Function& function, std::span<const Given> given, uint64_t shared_bytes) {
    // A CUDA program gives the size of its shared memory with the grid, and may do so here too.
    const bool is_local_implied = function.local_count == 1 && shared_bytes != 0 &&
                                  given.size() + 1 == function.visible.size();
    if (given.size() != function.visible.size() && !is_local_implied) {
      fail(KERNA_ERROR_TYPE, "takes {}, but got {}.{}",
           counted(function.visible.size(), "argument"), given.size(),
           function.local_count == 1 && given.size() + 1 == function.visible.size()
               ? " Its __local parameter takes a size, or the launch's shared bytes."
               : "");
    }

    const Device& device = function.context->device();
    const backend::Texture* last_texture = nullptr;
    size_t next = 0;
    for (const compile::Parameter& parameter : function.signature.parameters) {
      Argument& argument = arguments_.emplace_back();
      if (parameter.is_sampler) {
        if (!last_texture) {
          fail(KERNA_ERROR_UNSUPPORTED,
               "the sampler {} must follow the image that it samples, whose texture then fills it.",
               parameter.name);
        }
        argument = {.kind = Argument::Kind::sampler, .texture = last_texture};
      } else if (is_local_implied && parameter.kind == KERNA_PARAM_LOCAL) {
        argument = {.kind = Argument::Kind::local, .bytes = shared_bytes};
      } else {
        bind(parameter, given[next], next, device, argument);
        ++next;
      }
      if (argument.kind == Argument::Kind::texture) last_texture = argument.texture;
      if (argument.kind == Argument::Kind::local &&
          __builtin_add_overflow(local_bytes_, argument.bytes, &local_bytes_)) {
        local_bytes_ = UINT64_MAX;
      }
    }
    accesses_.emplace_back(function.program.get(), all_bytes, false);
  }

  std::span<const Argument> arguments() { return arguments_.items(); }
  std::span<const Access> accesses() { return accesses_.items(); }
  uint64_t local_bytes() const { return local_bytes_; }

 private:
  void bind(const compile::Parameter& parameter, const Given& given, size_t index,
            const Device& device, Argument& argument) {
    try {
      check_argument(parameter, given, device, argument);
    } catch (const Error& error) {
      throw error.prefixed(parameter.name.empty()
                               ? text("argument {} ", index + 1)
                               : text("argument {} ({}) ", index + 1, parameter.name));
    }
    if (argument.kind == Argument::Kind::memory) {
      accesses_.emplace_back(given.array->access(argument.is_written));
    } else if (argument.kind == Argument::Kind::texture) {
      accesses_.emplace_back(given.texture->access(argument.is_written));
    }
  }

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
