// The three forms of OpenCL memory. A GPU never uses shared virtual memory: on NVIDIA's driver a
// buffer made over it is silently a different copy, and launches with it are slower.
#include "backends/opencl/objects.hpp"
#include "support/error.hpp"
#include "support/process.hpp"

namespace kerna::opencl {
namespace {

constexpr uint32_t max_pattern_bytes = 16;

// NVIDIA's clEnqueueFillBuffer silently cuts its offset to 32 bits.
uint32_t buffer_fill_bytes(uint64_t buffer_bytes) {
  return buffer_bytes > INT32_MAX ? 0 : max_pattern_bytes;
}

Owned<cl_mem> create_buffer(const Target& target, cl_mem_flags flags, uint64_t bytes,
                            void* host = nullptr) {
  return Owned<cl_mem>(create("allocate a buffer", cl.clCreateBuffer, target.context.get(),
                              CL_MEM_READ_WRITE | flags, bytes, host));
}

// A GPU's driver finds memory for a buffer only at its first use, where running out of it would
// fail some later copy or launch, with the pool perhaps full.
Owned<cl_mem> create_resident_buffer(const Target& target, uint64_t bytes) {
  constexpr const char* doing = "allocate a buffer";
  Owned<cl_mem> buffer = create_buffer(target, 0, bytes);
  if (target.description.info.is_cpu) return buffer;
  const cl_mem handle = buffer.get();
  const cl_command_queue queue = target.mapping_queue.get();
  const Outcome moved = cl.clEnqueueMigrateMemObjects(
      queue, 1, &handle, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
  if (moved != CL_SUCCESS) fail_to_make(moved, doing);
  check(cl.clFinish(queue), doing);
  return buffer;
}

void place_on_host(Memory& memory, void* start, uint64_t bytes) {
  memory.host = static_cast<std::byte*>(start);
  memory.bytes = bytes;
  memory.is_host_resident = true;
}

class SharedMemory : public Memory {
 public:
  SharedMemory(const Target& target, uint64_t size) : Memory(target) {
    void* start = cl.clSVMAlloc(target.context.get(),
                                CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 0);
    if (!start)
      fail(KERNA_ERROR_OUT_OF_MEMORY, "cannot allocate shared memory: clSVMAlloc gave none.");
    advise_huge_pages(start, size);
    place_on_host(*this, start, size);
    address = reinterpret_cast<uintptr_t>(start);
    target.host_memory.add(*this);
    max_fill_bytes = max_pattern_bytes;
  }

  ~SharedMemory() override {
    drop_derived_buffers();
    cl.clSVMFree(target_.context.get(), host);
  }
};

class BufferMemory : public Memory {
 public:
  BufferMemory(const Target& target, uint64_t size)
      : Memory(target), owned_(create_resident_buffer(target, size)) {
    bytes = size;
    buffer = owned_.get();
    max_fill_bytes = buffer_fill_bytes(size);
  }

  ~BufferMemory() override { drop_derived_buffers(); }

 private:
  const Owned<cl_mem> owned_;
};

// Mapping a buffer that was allocated on the host is OpenCL's way to pin memory.
class MirroredMemory : public Memory {
 public:
  MirroredMemory(const Target& target, uint64_t size)
      : Memory(target), pinned_(create_buffer(target, CL_MEM_ALLOC_HOST_PTR, size)) {
    void* start = create("pin host memory", cl.clEnqueueMapBuffer, target.mapping_queue.get(),
                         pinned_.get(), cl_bool{CL_TRUE}, cl_map_flags{CL_MAP_READ | CL_MAP_WRITE},
                         size_t{0}, size, 0U, nullptr, nullptr);
    place_on_host(*this, start, size);
  }

  ~MirroredMemory() override {
    cl.clEnqueueUnmapMemObject(target_.mapping_queue.get(), pinned_.get(), host, 0, nullptr,
                               nullptr);
    cl.clFinish(target_.mapping_queue.get());
  }

 private:
  const Owned<cl_mem> pinned_;
};

backend::WrappedMemory wrap_buffer(const Target& target, const backend::ForeignMemory& foreign) {
  const auto buffer = static_cast<cl_mem>(foreign.buffer);
  if (query<cl_context>(cl.clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != target.context.get()) {
    fail(KERNA_ERROR_VALUE, "cannot wrap the buffer: it is not of this device's native context.");
  }
  if (query<cl_mem_object_type>(cl.clGetMemObjectInfo, buffer, CL_MEM_TYPE) !=
      CL_MEM_OBJECT_BUFFER) {
    fail(KERNA_ERROR_VALUE, "cannot wrap the cl_mem: it is an image or a pipe, not a buffer.");
  }
  const auto bytes = query<size_t>(cl.clGetMemObjectInfo, buffer, CL_MEM_SIZE);
  if (foreign.offset < foreign.before || foreign.offset > bytes ||
      foreign.after > bytes - foreign.offset) {
    fail(KERNA_ERROR_VALUE, "cannot wrap the buffer: the array reaches outside its {} bytes.",
         bytes);
  }
  // A sub-buffer can have none of its own, so views are taken from its parent.
  const auto parent = query<cl_mem>(cl.clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  const auto origin = query<size_t>(cl.clGetMemObjectInfo, buffer, CL_MEM_OFFSET);
  auto memory = std::make_unique<Memory>(target);
  memory->buffer = parent ? parent : buffer;
  memory->bytes = origin + bytes;
  memory->max_fill_bytes = buffer_fill_bytes(memory->bytes);
  return {std::move(memory), origin + foreign.offset};
}

}  // namespace

Memory::~Memory() {
  if (address != 0) target_.host_memory.remove(*this);
}

cl_mem Memory::as_buffer() const {
  if (buffer) return static_cast<cl_mem>(buffer);
  const std::lock_guard lock(mutex_);
  if (!stand_in_) {
    stand_in_ = is_mirrored() ? create_buffer(target_, 0, bytes)
                              : create_buffer(target_, CL_MEM_USE_HOST_PTR, bytes, host);
  }
  return stand_in_.get();
}

std::unique_ptr<Memory> allocate(const Target& target, uint64_t bytes, kerna_memory kind) {
  if (target.description.info.shares_host_memory)
    return std::make_unique<SharedMemory>(target, bytes);
  if (kind == KERNA_MEMORY_DEVICE) return std::make_unique<BufferMemory>(target, bytes);
  return std::make_unique<MirroredMemory>(target, bytes);
}

backend::WrappedMemory wrap(const Target& target, const backend::ForeignMemory& foreign) {
  if (foreign.buffer) return wrap_buffer(target, foreign);
  if (!target.description.info.shares_host_memory) {
    fail(KERNA_ERROR_UNSUPPORTED, "cannot wrap an address: memory on {} is a cl_mem.",
         target.description.info.id);
  }
  // A CPU's kernels reach any host memory. Only the driver's fill insists on its own.
  auto memory = std::make_unique<Memory>(target);
  // A buffer may be made over it, and CLBlast's kernels take a buffer's start to be aligned.
  const uint64_t alignment = target.description.buffer_alignment;
  memory->address = (foreign.address - foreign.before) / alignment * alignment;
  const uint64_t offset = foreign.address - memory->address;
  place_on_host(*memory, reinterpret_cast<void*>(memory->address), offset + foreign.after);
  target.host_memory.add(*memory);
  return {std::move(memory), offset};
}

void update_mirror(cl_command_queue queue, const Memory& memory, const backend::Span& span) {
  if (!memory.is_mirrored()) return;
  check(cl.clEnqueueWriteBuffer(queue, memory.as_buffer(), CL_FALSE, span.first, span.size(),
                                memory.host + span.first, 0, nullptr, nullptr),
        "copy pinned memory to the device");
}

void update_from_mirror(cl_command_queue queue, const Memory& memory, const backend::Span& span) {
  if (!memory.is_mirrored()) return;
  try {
    check(cl.clEnqueueReadBuffer(queue, memory.as_buffer(), CL_FALSE, span.first, span.size(),
                                 memory.host + span.first, 0, nullptr, nullptr),
          "copy results to pinned memory");
  } catch (const Error& error) {
    // The command is on its way, and one that found no memory would be given again.
    throw Error(KERNA_ERROR_DRIVER, error.what(), error.driver_code());
  }
}

}  // namespace kerna::opencl
