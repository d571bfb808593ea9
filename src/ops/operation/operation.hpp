// Map, reduce and scan, from the caller's text for one element.
//
// A run checks its arguments (binding.hpp), merges their axes (walk.hpp), and picks a way through
// them (plan.hpp). All that is a few short loops, so nothing is cached but the kernels, one for
// each variant (variant.hpp) that has been met.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "ops/kernel.hpp"
#include "ops/operation/variant.hpp"

namespace kerna::ops {

class Operation {
 public:
  using Argument = operation::Argument;

  Operation(std::shared_ptr<Context> context, std::span<const kerna_operand> operands,
            std::string_view code, const kerna_operation_options& options = {});
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  const std::string& name() const { return definition_.name; }

  // `made` takes an array for each result that is given as null. It ignores `options.stream`.
  // Those arrays, and the default stream, are of the first array's context, if there is an array.
  void run(Stream* stream, const kerna_run_options& options, std::span<const Argument> arguments,
           std::shared_ptr<Array>* made = nullptr) const;

  // It lasts as long as the operation.
  const std::string& source(const kerna_run_options& options,
                            std::span<const Argument> arguments) const;

 private:
  // They form a list that only grows, so that a run takes no lock.
  struct Compiled {
    operation::Variant variant;
    Kernel kernel;
    const Compiled* next;
  };

  const std::shared_ptr<Context>& context_for(std::span<const Argument> arguments) const;
  const Kernel& kernel_for(const operation::Variant& variant) const;
  const Kernel& compile(const operation::Variant& variant) const;

  const std::shared_ptr<Context> context_;
  const operation::Definition definition_;
  const Target target_;
  mutable std::atomic<const Compiled*> compiled_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::set<std::string> sources_;
};

}  // namespace kerna::ops
