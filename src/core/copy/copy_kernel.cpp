#include "core/copy/copy_kernel.hpp"

#include <algorithm>

#include "core/memory/array.hpp"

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

namespace {

static_assert(KERNA_MAX_DIMS == 16, "the kernels below spell out the size of a Plan");

constexpr std::string_view opencl_source = R"(
typedef struct { ulong extent; long to_stride, from_stride; } Axis;
typedef struct {
  ulong units, unit_bytes, axis_count, is_fill, value;
  long to_offset, from_offset;
  Axis axes[17];
} Plan;

#define MOVE(T) *(__global T*)t = plan.is_fill ? (T)plan.value : *(__global const T*)f; break

__kernel void kerna_strided_copy(__global char* to, __global const char* from, Plan plan) {
  for (ulong unit = get_global_id(0); unit < plan.units; unit += get_global_size(0)) {
    __global char* t = to + plan.to_offset;
    __global const char* f = from + plan.from_offset;
    ulong rest = unit;
    for (ulong a = 0; a < plan.axis_count; ++a) {
      const ulong outer = rest < plan.axes[a].extent ? 0 : rest / plan.axes[a].extent;
      const long index = rest - outer * plan.axes[a].extent;
      t += index * plan.axes[a].to_stride;
      f += index * plan.axes[a].from_stride;
      rest = outer;
    }
    switch (plan.unit_bytes) {
      case 1: MOVE(uchar);
      case 2: MOVE(ushort);
      case 4: MOVE(uint);
      default: MOVE(ulong);
    }
  }
}
)";

// The same in old PTX, which every driver takes and which needs no NVRTC.
constexpr std::string_view ptx_source = R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry kerna_strided_copy(.param .u64 to, .param .u64 from, .param .align 8 .b8 plan[464]) {
  .reg .pred %stop, %copies, %inside, %is1, %is2, %is4, %is8;
  .reg .u32 %block, %size, %thread, %blocks;
  .reg .u64 %to, %from, %t, %f, %unit, %step, %units, %bytes, %axes, %value, %x;
  .reg .u64 %rest, %outer, %index, %extent, %left, %axis;

  ld.param.u64 %units, [plan];
  ld.param.u64 %bytes, [plan+8];
  ld.param.u64 %axes, [plan+16];
  ld.param.u64 %x, [plan+24];
  setp.eq.u64 %copies, %x, 0;
  ld.param.u64 %value, [plan+32];
  ld.param.u64 %to, [to];
  ld.param.u64 %x, [plan+40];
  add.u64 %to, %to, %x;
  ld.param.u64 %from, [from];
  ld.param.u64 %x, [plan+48];
  add.u64 %from, %from, %x;
  setp.eq.u64 %is1, %bytes, 1;
  setp.eq.u64 %is2, %bytes, 2;
  setp.eq.u64 %is4, %bytes, 4;
  setp.eq.u64 %is8, %bytes, 8;
  mov.u32 %block, %ctaid.x;
  mov.u32 %size, %ntid.x;
  mov.u32 %thread, %tid.x;
  mov.u32 %blocks, %nctaid.x;
  cvt.u64.u32 %x, %thread;
  mad.wide.u32 %unit, %block, %size, %x;
  mul.wide.u32 %step, %blocks, %size;
next_unit:
  setp.ge.u64 %stop, %unit, %units;
  @%stop ret;
  mov.u64 %t, %to;
  mov.u64 %f, %from;
  mov.u64 %rest, %unit;
  mov.u64 %left, %axes;
  mov.u64 %axis, plan;
next_axis:
  ld.param.u64 %extent, [%axis+56];
  mov.u64 %outer, 0;
  setp.lt.u64 %inside, %rest, %extent;
  @%inside bra divided;
  div.u64 %outer, %rest, %extent;
divided:
  mul.lo.u64 %x, %outer, %extent;
  sub.u64 %index, %rest, %x;
  ld.param.u64 %x, [%axis+64];
  mad.lo.u64 %t, %index, %x, %t;
  ld.param.u64 %x, [%axis+72];
  mad.lo.u64 %f, %index, %x, %f;
  mov.u64 %rest, %outer;
  add.u64 %axis, %axis, 24;
  sub.u64 %left, %left, 1;
  setp.ne.u64 %inside, %left, 0;
  @%inside bra next_axis;
  @!%copies bra store;
  @%is1 ld.u8 %value, [%f];
  @%is2 ld.u16 %value, [%f];
  @%is4 ld.u32 %value, [%f];
  @%is8 ld.u64 %value, [%f];
store:
  @%is1 st.u8 [%t], %value;
  @%is2 st.u16 [%t], %value;
  @%is4 st.u32 [%t], %value;
  @%is8 st.u64 [%t], %value;
  add.u64 %unit, %unit, %step;
  bra next_unit;
}
)";

}  // namespace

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
  static_assert(sizeof(Plan) == 464);
  const bool is_opencl = device.loads(KERNA_FORMAT_OPENCL);
  program_ = device.native().load(
      compile::make_source(is_opencl ? opencl_source : ptx_source, "Kerna's strided copy",
                           is_opencl ? KERNA_FORMAT_OPENCL : KERNA_FORMAT_PTX),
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
