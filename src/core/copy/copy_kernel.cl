// Copies or fills a strided view. Plan is CopyKernel::Plan.
typedef struct {
  ulong extent;
  long to_stride, from_stride;
} Axis;
typedef struct {
  ulong units, unit_bytes, axis_count, is_fill, value;
  long to_offset, from_offset;
  Axis axes[17];
} Plan;

#define MOVE(T)                                                           \
  *(__global T*)t = plan.is_fill ? (T)plan.value : *(__global const T*)f; \
  break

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
