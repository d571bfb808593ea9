#include "core/copy/copy_kernel.hpp"

#include <algorithm>

#include "core/memory/array.hpp"
#include "support/embedded.hpp"

namespace kerna {

// The kernel's last parameter. Each thread turns its index into one unit's offset on both sides.
struct CopyKernel::Plan {
  Plan(const StridedCopy& loops, uint64_t unit, const Array& to, const Array& from);

  uint64_t units = 1;
  uint64_t unit_bytes;
  uint64_t axis_count = 0;
  uint64_t is_fill = 0;
  uint64_t value = 0;
  int64_t to_offset;
  int64_t from_offset;
  std::array<StridedCopy::Axis, KERNA_MAX_DIMS + 1> axes{};
};

CopyKernel::Plan::Plan(const StridedCopy& loops, uint64_t unit, const Array& to, const Array& from)
    : unit_bytes(unit),
      to_offset(static_cast<int64_t>(to.place().offset) + loops.to_shift),
      from_offset(static_cast<int64_t>(from.place().offset) + loops.from_shift) {
  const auto stride = static_cast<int64_t>(unit);
  if (loops.run_bytes > unit || loops.is_one_run()) {
    axes[axis_count++] = {static_cast<int64_t>(loops.run_bytes / unit), stride, stride};
  }
  for (uint32_t axis = 0; axis < loops.ndim; ++axis) axes[axis_count++] = loops.axes[axis];
  for (uint64_t axis = 0; axis < axis_count; ++axis) {
    units *= static_cast<uint64_t>(axes[axis].extent);
  }
}

CopyKernel::CopyKernel(Device& device) {
  static_assert(sizeof(Plan) == 464, "copy_kernel.cl and copy_kernel.ptx spell out its layout");
  const bool is_opencl = device.loads(KERNA_FORMAT_OPENCL);
  program_ = device.native().load(
      compile::make_source(
          embedded_file(is_opencl ? "core/copy/copy_kernel.cl" : "core/copy/copy_kernel.ptx"),
          "Kerna's strided copy", is_opencl ? KERNA_FORMAT_OPENCL : KERNA_FORMAT_PTX),
      {});
  kernel_ = program_->kernel(program_->compiled.kernels.at(0));
}

void CopyKernel::copy(const Array& to, const Array& from, Stream& stream) const {
  const StridedCopy loops(to.layout(), from.layout());
  // The unit is the largest power of two, up to 8, that divides every address and step.
  uint64_t steps = 8 | loops.run_bytes | (to.position() + static_cast<uint64_t>(loops.to_shift)) |
                   (from.position() + static_cast<uint64_t>(loops.from_shift));
  for (const StridedCopy::Axis& axis : std::span(loops.axes).first(loops.ndim)) {
    steps |= static_cast<uint64_t>(axis.to_stride | axis.from_stride);
  }
  launch({loops, steps & -steps, to, from}, to, from, stream);
}

void CopyKernel::fill(const Array& to, uint64_t value, Stream& stream) const {
  Plan plan(StridedCopy(to.layout(), to.layout()), to.element().bytes, to, to);
  plan.is_fill = 1;
  plan.value = value;
  launch(plan, to, to, stream);
}

void CopyKernel::launch(const Plan& plan, const Array& to, const Array& from,
                        Stream& stream) const {
  constexpr uint64_t max_blocks = 1 << 22;
  const uint64_t block = std::min<uint64_t>(256, kernel_->limits.max_block_threads);
  const uint64_t blocks = std::min((plan.units + block - 1) / block, max_blocks);
  const std::array arguments{
      to.pointer(0, true), from.pointer(0, false),
      backend::Argument{
          .kind = backend::Argument::Kind::value, .bytes = sizeof plan, .external = &plan}};
  const std::array accesses{to.access(true), from.access(false)};
  const backend::Launch launch{kernel_.get(), {1, {blocks, 1, 1}, {block, 1, 1}, 0}, arguments};
  stream.device().making_room_for([&] { stream.launch(accesses, launch); });
}

}  // namespace kerna
