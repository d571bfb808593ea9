// A kernel of OpenCL C, and its launch.
#include <algorithm>

#include "backends/opencl/objects.hpp"
#include "support/error.hpp"

namespace kerna::opencl {
namespace {

using backend::Argument;

constexpr const char* setting = "set a kernel's argument";

template <class Handle>
void set_handle(cl_kernel kernel, cl_uint index, Handle handle) {
  check(cl.clSetKernelArg(kernel, index, sizeof(void*), &handle), setting);
}

}  // namespace

Kernel::Kernel(const Target& target, cl_program program, const compile::Signature& signature)
    : target_(target),
      kernel_(create("load the kernel", cl.clCreateKernel, program, signature.symbol.c_str())) {
  const auto get = [&]<class Value>(Value& value, cl_kernel_work_group_info name) {
    value = query<Value>(cl.clGetKernelWorkGroupInfo, kernel_.get(), target.device, name);
  };
  get(limits.max_block_threads, CL_KERNEL_WORK_GROUP_SIZE);
  get(limits.required_block, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  get(limits.static_shared_bytes, CL_KERNEL_LOCAL_MEM_SIZE);
  get(limits.private_bytes, CL_KERNEL_PRIVATE_MEM_SIZE);
  limits.features = KERNA_FEATURE_OFFSET;
  for (const compile::Parameter& parameter : signature.parameters) {
    is_constant_.push_back(parameter.is_constant_memory);
  }
}

uint32_t Kernel::occupancy(uint64_t block_threads, uint64_t shared_bytes) const {
  return occupancy_within_limits(target_.description.info, block_threads,
                                 limits.static_shared_bytes + shared_bytes);
}

uint32_t occupancy_within_limits(const kerna_device_info& device, uint64_t block_threads,
                                 uint64_t shared_bytes) {
  const uint64_t shared = std::max<uint64_t>(shared_bytes, 1);
  return static_cast<uint32_t>(
      std::min(device.max_block_threads / block_threads, device.max_shared_bytes / shared));
}

bool Kernel::takes_sub_buffer(size_t index, std::span<const Argument> arguments) const {
  const Argument& argument = arguments[index];
  if (argument.kind != Argument::Kind::memory) return false;
  const Memory& memory = memory_of(argument.place);
  if (memory.address != 0) return false;
  // A kernel may use two sub-buffers of a buffer, but not one beside the buffer itself.
  const auto is_later_view = [&](const Argument& other) {
    return other.kind == Argument::Kind::memory && other.place.memory == &memory &&
           other.place.offset != 0;
  };
  // The limit on __constant applies to the buffer's size, which the pool may have rounded up.
  return argument.place.offset != 0 ||
         (is_constant_[index] && memory.bytes > target_.description.info.max_constant_bytes) ||
         (memory.is_ordered_whole && std::ranges::any_of(arguments, is_later_view));
}

void Kernel::set_memory(cl_command_queue queue, cl_uint index,
                        std::span<const Argument> arguments) {
  const Argument& argument = arguments[index];
  const Memory& memory = memory_of(argument.place);
  const uint64_t offset = argument.place.offset;
  if (memory.address != 0) {
    return check(cl.clSetKernelArgSVMPointer(kernel_.get(), index, memory.host + offset), setting);
  }
  update_mirror(queue, memory, argument.span);
  const cl_mem whole = memory.as_buffer();
  set_handle(kernel_.get(), index,
             takes_sub_buffer(index, arguments)
                 ? memory.sub_buffers().get(whole, {offset, argument.span.last})
                 : whole);
}

void Kernel::launch(cl_command_queue queue, const backend::Launch& launch, Scratch&) {
  std::vector<SubBuffers*> used;
  for (size_t index = 0; index < launch.arguments.size(); ++index) {
    const Argument& argument = launch.arguments[index];
    if (takes_sub_buffer(index, launch.arguments))
      used.push_back(&memory_of(argument.place).sub_buffers());
  }
  if (used.empty()) {
    enqueue(queue, launch, nullptr);
  } else {
    const std::lock_guard lock(target_.sub_buffers_mutex);
    for (SubBuffers* sub_buffers : used) sub_buffers->make_room();
    cl_event event = nullptr;
    enqueue(queue, launch, &event);
    const std::shared_ptr<_cl_event> launched = Owned<cl_event>(event);
    for (SubBuffers* sub_buffers : used) sub_buffers->note_launch(queue, launched);
  }
  for (const Argument& argument : launch.arguments) {
    if (argument.kind == Argument::Kind::memory && argument.is_written) {
      update_from_mirror(queue, memory_of(argument.place), argument.span);
    }
  }
}

void Kernel::enqueue(cl_command_queue queue, const backend::Launch& launch, cl_event* event) {
  const cl_kernel kernel = kernel_.get();
  const std::lock_guard lock(mutex_);
  cl_uint index = 0;
  for (const Argument& argument : launch.arguments) {
    const auto texture = [&] { return static_cast<const Texture*>(argument.texture); };
    switch (argument.kind) {
      case Argument::Kind::value:
        check(cl.clSetKernelArg(kernel, index, argument.bytes, argument.data()), setting);
        break;
      case Argument::Kind::memory: set_memory(queue, index, launch.arguments); break;
      case Argument::Kind::address:
        if (const auto* address = reinterpret_cast<const void*>(argument.immediate[0])) {
          check(cl.clSetKernelArgSVMPointer(kernel, index, address), setting);
        } else {
          set_handle(kernel, index, cl_mem{});
        }
        break;
      case Argument::Kind::local:
        check(cl.clSetKernelArg(kernel, index, argument.bytes, nullptr), setting);
        break;
      case Argument::Kind::texture: set_handle(kernel, index, texture()->image); break;
      case Argument::Kind::sampler: set_handle(kernel, index, texture()->sampler.get()); break;
    }
    ++index;
  }

  const auto& [ndim, grid, block, shared_bytes] = launch.geometry;
  const backend::Dim3 threads{grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]};
  const uint64_t* offset = launch.attributes.is_empty() ? nullptr : launch.attributes.offset.data();
  for (size_t axis = 0; offset && target_.quirks.has_narrow_offsets && axis < 3; ++axis) {
    if (offset[axis] == 0 || offset[axis] + threads[axis] <= uint64_t{1} << 31) continue;
    fail(KERNA_ERROR_UNSUPPORTED,
         "the offset {} leads to indices of 2^31 or more, which NVIDIA's OpenCL gets wrong. Pass "
         "it as an argument.",
         offset[axis]);
  }
  enqueue_kernel(target_, queue, kernel, {ndim, threads, block, offset}, event);
}

}  // namespace kerna::opencl
