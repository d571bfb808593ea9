#include "ops/operation/operation.hpp"

#include "core/order/captures.hpp"
#include "ops/operation/plan.hpp"
#include "ops/operation/source.hpp"
#include "support/error.hpp"

namespace kerna::ops {

Operation::Operation(std::shared_ptr<Context> context, std::span<const kerna_operand> operands,
                     std::string_view code, const kerna_operation_options& options)
    : context_(std::move(context)),
      definition_(operands, code, options),
      target_(context_->device(), definition_.format) {
  const kerna_device_info& device = context_->device().info();
  for (const operation::Operand& operand : definition_.operands) {
    for (const operation::Type* type : {&operand.stored, &operand.total}) {
      const kerna_dtype dtype = type->element.dtype;
      if (device.has_float64 || !type->name.empty() || part_type(dtype) != KERNA_FLOAT64) continue;
      fail(KERNA_ERROR_UNSUPPORTED, "cannot prepare {}: {} is {}, and {} has no float64.", name(),
           operand.name, traits(dtype).name, device.id);
    }
  }
}

Operation::~Operation() {
  for (const Compiled* each = compiled_; each;) delete std::exchange(each, each->next);
}

void Operation::run(Stream* stream, const kerna_run_options& options,
                    std::span<const Argument> arguments, std::shared_ptr<Array>* made) const {
  try {
    operation::Binding binding(definition_, context_->device(), options, arguments);
    const std::shared_ptr<Context>& context = context_for(arguments);
    StreamChoice choice(context->choose(stream));
    for (const Argument& argument : arguments) {
      if (argument.array) choice.add(argument.array->access(false));
    }
    Stream& chosen = choice.get();
    binding.make_results(context, chosen, made);
    if (!binding.has_work()) return;
    binding.choose_stand_ins(chosen);
    const operation::Plan plan(definition_, binding, target_);
    const Kernel& kernel = kernel_for(plan.variant());
    binding.fill_stand_ins(chosen);
    plan.launch(kernel, context, chosen);
    binding.empty_stand_ins(chosen);
  } catch (const Error& error) {
    if (error.status() == KERNA_ERROR_COMPILE) throw;
    throw error.prefixed(name() + ": ");
  }
}

const std::string& Operation::source(const kerna_run_options& options,
                                     std::span<const Argument> arguments) const {
  try {
    const Stream& stream = *context_->default_stream();
    std::vector<std::shared_ptr<Array>> made(arguments.size());
    operation::Binding binding(definition_, context_->device(), options, arguments);
    binding.make_results(context_, stream, made.data());
    std::string lines;
    if (binding.has_work()) {
      binding.choose_stand_ins(stream);
      const operation::Plan plan(definition_, binding, target_);
      const operation::CallersText callers(definition_);
      lines =
          write_source(context_->device(), target_, definition_, callers, plan.variant()).text();
    }
    const std::lock_guard lock(mutex_);
    return *sources_.insert(std::move(lines)).first;
  } catch (const Error& error) {
    throw error.prefixed(name() + ": ");
  }
}

const std::shared_ptr<Context>& Operation::context_for(std::span<const Argument> arguments) const {
  const auto first = std::ranges::find_if(arguments, &Argument::array);
  return first == arguments.end() ? context_ : first->array->context();
}

const Kernel& Operation::kernel_for(const operation::Variant& variant) const {
  for (const Compiled* each = compiled_.load(std::memory_order_acquire); each; each = each->next) {
    if (each->variant.is_same(variant, definition_.operands.size())) return each->kernel;
  }
  return compile(variant);
}

// Under no lock, since loading may empty the pool. Two threads may then compile the same.
const Kernel& Operation::compile(const operation::Variant& variant) const {
  const operation::CallersText callers(definition_);
  Device& device = context_->device();
  auto added = std::make_unique<Compiled>();
  added->variant.form = variant.form;
  std::copy_n(variant.uses.begin(), definition_.operands.size(), added->variant.uses.begin());
  try {
    const Program program(device, write_source(device, target_, definition_, callers, variant));
    const std::string symbol = kernel_name(definition_, variant);
    added->kernel = definition_.failures.empty() ? program.kernel(symbol)
                                                 : program.kernel(symbol, definition_.failures);
  } catch (const Error& error) {
    if (error.status() != KERNA_ERROR_COMPILE) throw;
    throw Error(error.status(), callers.explain(error.what()), error.driver_code());
  }
  const std::lock_guard lock(mutex_);
  added->next = compiled_;
  compiled_ = added.get();
  return added.release()->kernel;
}

}  // namespace kerna::ops
