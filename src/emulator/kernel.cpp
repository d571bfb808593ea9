// The launch of a translated kernel, in its two forms.
#include <algorithm>
#include <cstring>
#include <tuple>

#include "emulator/emulator.hpp"
#include "emulator/races/detector.hpp"
#include "emulator/ranges.hpp"
#include "ptx/interface.h"
#include "support/error.hpp"

namespace kerna::opencl {
namespace {

using backend::Argument;

// As on an H100.
constexpr uint64_t gpu_multiprocessors = 132;
constexpr uint32_t gpu_blocks_per_multiprocessor = 32;
constexpr uint64_t gpu_warps_per_multiprocessor = 64;

class TranslatedKernel : public Launcher {
 public:
  TranslatedKernel(const Target& target, TranslatedCode code)
      : target_(target),
        code_(std::move(code)),
        kernel_(create("load the kernel", cl.clCreateKernel, code_.program.get(),
                       ptx::Translation::kernel_name)),
        packed_(needs().ranges_offset() + needs().range_count * sizeof(ptx::Range)) {
    limits.max_block_threads = needs().max_block_threads;
    limits.required_block = needs().required_block;
    limits.static_shared_bytes = needs().shared_bytes;
    limits.max_dynamic_shared_bytes = device().max_shared_bytes - needs().shared_bytes;
    limits.private_bytes = needs().local_bytes;
    set_buffer(1, nullptr);
  }

  uint32_t occupancy(uint64_t block_threads, uint64_t shared_bytes) const override {
    return std::min(
        gpu_blocks_per_multiprocessor,
        occupancy_within_limits(device(), block_threads, needs().shared_bytes + shared_bytes));
  }

 protected:
  const ptx::Needs& needs() const { return code_.translation.needs; }
  const kerna_device_info& device() const { return target_.description.info; }

  void fill_slot(const ptx::Slot& slot, const void* value) {
    std::memcpy(&packed_[sizeof(ptx::LaunchHeader) + slot.offset], value, slot.bytes);
  }

  void set_buffer(cl_uint index, cl_mem buffer) {
    check(cl.clSetKernelArg(kernel_.get(), index, sizeof(void*), &buffer), "pass a buffer");
  }

  void enqueue(cl_command_queue queue, const ptx::LaunchHeader& header, uint32_t ndim,
               const backend::Dim3& items, const backend::Dim3& group) {
    std::memcpy(packed_.data(), &header, sizeof header);
    check(cl.clSetKernelArg(kernel_.get(), 0, packed_.size(), packed_.data()),
          "pass the arguments");
    enqueue_kernel(target_, queue, kernel_.get(), {ndim, items, group});
  }

  static ptx::LaunchHeader header_for(const backend::Geometry& geometry) {
    ptx::LaunchHeader header{.dynamic_shared_bytes = static_cast<uint32_t>(geometry.shared_bytes)};
    for (size_t axis = 0; axis < 3; ++axis) {
      header.grid[axis] = static_cast<uint32_t>(geometry.grid[axis]);
      header.block[axis] = static_cast<uint32_t>(geometry.block[axis]);
    }
    return header;
  }

  const Target& target_;
  const TranslatedCode code_;
  const Owned<cl_kernel> kernel_;
  std::vector<std::byte> packed_;  // the first argument
  std::mutex mutex_;               // for that, and for the kernel object's arguments
};

// A work-item for each thread. An address is passed as a buffer, and an offset in the slot.
class ThreadKernel : public TranslatedKernel {
 public:
  ThreadKernel(const Target& target, TranslatedCode code)
      : TranslatedKernel(target, std::move(code)) {
    // NVIDIA's driver states 256 for these kernels, which CUDA programs often exceed. A driver that
    // cannot run a block refuses the launch.
    limits.max_block_threads = std::min(limits.max_block_threads, device().max_block_threads);
    auto index = static_cast<cl_uint>(
        first_buffer + std::ranges::count_if(needs().parameters, &ptx::Slot::may_be_address));
    for (const Memory* variable : code_.variables) set_buffer(index++, variable->as_buffer());
  }

  void launch(cl_command_queue queue, const backend::Launch& launch, Scratch&) override {
    const std::lock_guard lock(mutex_);
    cl_uint index = first_buffer;
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      const Argument& argument = launch.arguments[i];
      const ptx::Slot& slot = needs().parameters[i];
      const Memory* memory =
          argument.kind == Argument::Kind::memory ? &memory_of(argument.place) : nullptr;
      if (memory) update_mirror(queue, *memory, argument.span);
      fill_slot(slot, memory ? &argument.place.offset : argument.data());
      if (slot.may_be_address()) set_buffer(index++, memory ? memory->as_buffer() : nullptr);
    }
    const auto& [ndim, grid, block, shared_bytes] = launch.geometry;
    enqueue(queue, header_for(launch.geometry), ndim,
            {grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]}, block);
    for (const Argument& argument : launch.arguments) {
      if (argument.kind == Argument::Kind::memory && argument.is_written) {
        update_from_mirror(queue, memory_of(argument.place), argument.span);
      }
    }
  }

 private:
  static constexpr cl_uint first_buffer = 2;
};

// A work-item for each core, which claims blocks until none are left. So scratch memory does not
// grow with the grid, and the driver compiles the kernel once, not once for each size of block.
class BlockKernel : public TranslatedKernel {
 public:
  BlockKernel(const Target& target, TranslatedCode code, const compile::Signature& signature)
      : TranslatedKernel(target, std::move(code)),
        reports_(open_reports(target)),
        description_(compile::describe(signature)),
        ranges_(target, code_, signature) {
    texts_.push_back(description_.c_str());
    for (const std::string& place : needs().places) texts_.push_back(place.c_str());
    for (size_t i = 0; i < code_.variables.size(); ++i) {
      fill_slot(needs().variables[i].second, &code_.variables[i]->address);
    }
    set_buffer(ranges_index, nullptr);
    limits.features = KERNA_FEATURE_COOPERATIVE;
    notes_writes = code_.settings.finds_races;
  }

  // Programs fit their grids to the device's occupancy, or else to the GPU of their author.
  backend::Capacity capacity(uint64_t block_threads, uint64_t shared_bytes,
                             const backend::Dim3&) const override {
    const uint64_t on_gpu =
        gpu_multiprocessors *
        std::min<uint64_t>(gpu_blocks_per_multiprocessor,
                           gpu_warps_per_multiprocessor / ((block_threads + 31) / 32));
    const uint64_t here = uint64_t{occupancy(block_threads, shared_bytes)} * device().compute_units;
    const uint64_t bytes =
        std::min(max_cooperative_bytes, device().max_allocation_bytes - claims_bytes);
    return {std::min({std::max(on_gpu, here), uint64_t{ptx::MAX_SEATS},
                      bytes / worker_bytes(block_threads, shared_bytes)})};
  }

  void launch(cl_command_queue queue, const backend::Launch& launch, Scratch& scratch) override {
    const auto& [ndim, grid, block, shared_bytes] = launch.geometry;
    const uint64_t blocks = grid[0] * grid[1] * grid[2];
    const uint64_t threads = block[0] * block[1] * block[2];
    const uint64_t workers =
        code_.settings.finds_races ? 1 : std::min<uint64_t>(blocks, device().compute_units);
    ptx::LaunchHeader header = header_for(launch.geometry);
    header.frames_offset = frames_offset(shared_bytes);
    header.worker_bytes = worker_bytes(threads, shared_bytes);
    header.is_cooperative = launch.attributes.has(backend::LaunchAttributes::cooperative);
    // Older programs have barriers of their own, and trust that a small grid runs all at once.
    const bool takes_turns =
        code_.translation.spins &&
        (header.is_cooperative || blocks <= max_unasked_bytes / header.worker_bytes);
    header.seats = takes_turns ? static_cast<uint32_t>(blocks) : 0;
    header.blocks_per_claim = static_cast<uint32_t>(
        takes_turns ? 1
                    : std::min<uint64_t>(blocks / (workers * claims_per_worker) + 1, UINT32_MAX));
    header.reports = reports_;
    header.textures = texture_table();
    header.keeps_to_arrays = code_.keeps_to_arrays;
    if (needs().uses_heap) {
      header.heap = open_heap().first;
    } else if (code_.keeps_to_arrays) {
      header.heap = peek_heap().first;
    }
    if (needs().reads_time) set_clock(header);
    header.texts = reinterpret_cast<uintptr_t>(texts_.data());
    const cl_mem memory = scratch.reserve(
        target_, queue, claims_bytes + (takes_turns ? blocks : workers) * header.worker_bytes,
        sizeof(ptx::Claims));

    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      fill_slot(needs().parameters[i], launch.arguments[i].data());
    }
    set_buffer(scratch_index, memory);
    if (code_.settings.checks != ptx::Checks::none) prepare_checks(launch.arguments, header);
    const Owned<cl_mem> further = pass_further_ranges(launch.arguments, header);
    auto detector = prepare_detector(header);
    enqueue(queue, header, 1, {workers}, {1});
    std::ignore = detector.release();
  }

 private:
  static constexpr cl_uint scratch_index = 2;
  static constexpr cl_uint ranges_index = 3;
  static constexpr uint64_t claims_per_worker = 64;
  static constexpr uint64_t claims_bytes = sizeof(ptx::Claims) + 4096;  // up to a page's start
  // Of scratch memory for blocks that take turns. Only the pages that they touch cost anything.
  static constexpr uint64_t max_cooperative_bytes = uint64_t{4} << 30;
  static constexpr uint64_t max_unasked_bytes = 256 << 20;

  // A GPU forgives an access a little outside shared memory.
  static uint64_t padded(uint64_t bytes) { return (bytes + (20 << 10)) / 4096 * 4096; }

  uint64_t frames_offset(uint64_t shared_bytes) const {
    return padded(code_.translation.shared_offset + needs().shared_bytes + shared_bytes);
  }

  uint64_t worker_bytes(uint64_t threads, uint64_t shared_bytes) const {
    const uint64_t frames = code_.translation.keeps_all_frames ? threads : 1;
    return padded(frames_offset(shared_bytes) + needs().local_bytes * frames);
  }

  void prepare_checks(std::span<const Argument> arguments, ptx::LaunchHeader& header) {
    target_.host_memory.describe(header);
    std::memcpy(packed_.data(), &header, sizeof header);
    ranges_.fill(arguments, packed_);
    header.proven_regions = ptx::proven_regions(code_.translation.proof, packed_);
  }

  races::OwnedDetector prepare_detector(ptx::LaunchHeader& header) {
    if (!code_.settings.finds_races) {
      if (code_.keeps_to_arrays) target_.unwritten.remove_exposed();
      return nullptr;
    }
    // The host may write to any array whose address it has, unless all its work is Kerna's.
    races::OwnedDetector detector =
        races::create_detector({description_, needs(), *code_.sources, target_.host_memory, header,
                                code_.translation.shared_offset,
                                !code_.translation.keeps_all_frames, ranges_.name_memory(packed_)},
                               target_.unwritten.snapshot(code_.keeps_to_arrays));
    header.detector = reinterpret_cast<uintptr_t>(detector.get());
    return detector;
  }

  Owned<cl_mem> pass_further_ranges(std::span<const Argument> arguments,
                                    ptx::LaunchHeader& header) {
    if (code_.settings.checks != ptx::Checks::views) return nullptr;
    std::vector<ptx::Range> ranges = ranges_.find_further(arguments);
    header.further_ranges = static_cast<uint32_t>(ranges.size());
    Owned<cl_mem> buffer;
    if (!ranges.empty()) {
      buffer = Owned<cl_mem>(create("check a launch", cl.clCreateBuffer, target_.context.get(),
                                    cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR},
                                    ranges.size() * sizeof(ptx::Range), ranges.data()));
    }
    set_buffer(ranges_index, buffer.get());
    return buffer;
  }

  const uint64_t reports_;
  const std::string description_;
  std::vector<const char*> texts_;
  const RangeFinder ranges_;
};

}  // namespace

std::unique_ptr<Launcher> create_translated_kernel(const Target& target, TranslatedCode code,
                                                   const compile::Signature& signature) {
  if (code.settings.form == ptx::Form::thread) {
    return std::make_unique<ThreadKernel>(target, std::move(code));
  }
  auto kernel = std::make_unique<BlockKernel>(target, std::move(code), signature);
  kernel->limits.needs.syncs_grid = signature.needs.syncs_grid;
  return kernel;
}

cl_mem Scratch::reserve(const Target& target, cl_command_queue queue, uint64_t bytes,
                        uint64_t zeroed_bytes) {
  if (bytes <= bytes_) return buffer_.get();
  if (bytes > target.description.info.max_allocation_bytes) {
    fail(KERNA_ERROR_OUT_OF_MEMORY, "its threads need {} of local memory; use smaller blocks.",
         byte_count(bytes));
  }
  // The driver keeps the old buffer for as long as earlier launches need it.
  Owned<cl_mem> larger(create("allocate scratch memory", cl.clCreateBuffer, target.context.get(),
                              cl_mem_flags{CL_MEM_READ_WRITE}, bytes, nullptr));
  constexpr cl_uint zero = 0;
  check(cl.clEnqueueFillBuffer(queue, larger.get(), &zero, sizeof zero, 0, zeroed_bytes, 0, nullptr,
                               nullptr),
        "clear scratch memory");
  buffer_ = std::move(larger);
  bytes_ = bytes;
  return buffer_.get();
}

}  // namespace kerna::opencl
