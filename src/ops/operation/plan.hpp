// How one run is done: which kernel, over which axes, and in which launches.
#pragma once

#include "ops/kernel.hpp"
#include "ops/operation/variant.hpp"
#include "ops/operation/walk.hpp"

namespace kerna::ops::operation {

class Plan {
 public:
  Plan(const Definition& definition, const Binding& binding, const Target& target);

  const Variant& variant() const { return variant_; }
  // Takes the variant's kernel.
  void launch(const Kernel& kernel, const std::shared_ptr<Context>& context, Stream& stream) const;

 private:
  struct Launcher {
    // With the operands, and then the kernel's own arguments.
    template <class... Own>
    void operator()(uint64_t blocks, const Own&... own) const {
      Arguments arguments;
      plan.add_operands(arguments);
      (arguments.add(own), ...);
      kernel.launch(stream, {blocks, plan.variant_.form.block_threads}, arguments);
    }

    Array scratch(uint64_t bytes) const;

    const Plan& plan;
    const Kernel& kernel;
    const std::shared_ptr<Context>& context;
    Stream& stream;
  };

  // plan.cpp
  uint64_t count(Group group) const { return static_cast<uint64_t>(groups_[group].count()); }
  void end_inner_axes();
  bool has_vectors(size_t operand, uint64_t width) const;
  uint64_t vector_width(uint64_t most, bool allows_tail) const;
  uint64_t depth_for(uint64_t bytes_in_flight, uint64_t most) const;
  uint64_t block_threads(uint64_t shared_bytes_each) const;
  void find_steps();
  void add_operands(Arguments& arguments) const;
  // Blocks for a CPU, and how many of the tasks each takes.
  std::pair<uint64_t, uint64_t> share_out(uint64_t tasks) const;

  // plan_map.cpp
  void plan_map();
  bool is_transposed(size_t operand) const;
  bool take_transposed_axis();
  void launch_map(const Launcher& launch) const;

  // plan_reduce.cpp
  void plan_reduce();
  void launch_reduce_loops(const Launcher& launch) const;
  void launch_reduce_teams(const Launcher& launch) const;

  // plan_scan.cpp
  void plan_scan();
  void launch_scan_serial(const Launcher& launch) const;
  void launch_scan_tiles(const Launcher& launch) const;

  const Definition& definition_;
  const Binding& binding_;
  const Target& target_;
  bool keeps_inner_ = false;
  std::array<Axes, group_count> groups_;
  Variant variant_;
  Walk walk_;
};

}  // namespace kerna::ops::operation
