#include "core/host/ipc.hpp"

#include <cstring>
#include <map>

#include "compile/cache/hash.hpp"
#include "core/order/retire.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

constexpr std::array<char, 8> ipc_magic{'K', 'E', 'R', 'N', 'A', '-', 'I', 'P'};
constexpr uint32_t ipc_version = 1;

// The start of a kerna_ipc_handle, whose other bytes are zero. Every version begins with the same
// two fields.
struct IpcRecord {
  uint64_t sum() const {
    return compile::hash({reinterpret_cast<const char*>(this), offsetof(IpcRecord, checksum)}).low;
  }

  std::array<char, 8> magic;
  uint32_t version;
  kerna_backend backend;
  // The memory, or zeros if the array has no elements.
  SharedFile::Name file;
  backend::IpcToken token;
  uint64_t memory_bytes;
  uint64_t used_bytes;
  // The array.
  uint64_t offset;
  uint64_t item_bytes;
  kerna_dtype dtype;
  uint16_t ndim;
  uint16_t is_read_only;
  std::array<int64_t, KERNA_MAX_DIMS> extents;
  std::array<int64_t, KERNA_MAX_DIMS> strides;
  uint64_t checksum;
};
static_assert(std::has_unique_object_representations_v<IpcRecord> &&
              sizeof(IpcRecord) <= sizeof(kerna_ipc_handle));

// The shared memory of this process, its own or another's. All arrays over one such memory have one
// allocation, so that streams keep order among them.
struct SharedAllocations {
  struct Entry {
    std::weak_ptr<Allocation> allocation;
    const Device* device;
    backend::IpcToken token;
  };

  void add(const std::shared_ptr<Allocation>& allocation, const Device& device,
           const backend::IpcToken& token) {
    std::erase_if(entries, [](const auto& entry) { return entry.second.allocation.expired(); });
    entries[allocation->shared_file->name()] = {allocation, &device, token};
  }

  std::mutex mutex;
  std::map<SharedFile::Name, Entry> entries;
};

SharedAllocations& shared_allocations() {
  static auto& all = *new SharedAllocations;
  return all;
}

void require_ipc(const Device& device) {
  if (device.info().features & KERNA_FEATURE_IPC) return;
  fail(KERNA_ERROR_UNSUPPORTED,
       "{} cannot share memory with another process: that takes CUDA 11.1 or later, or a CPU. "
       "OpenCL has no way to on a GPU. Send a copy.",
       device.info().id);
}

void export_memory(const Array& array, IpcRecord& record) {
  const std::shared_ptr<Allocation>& allocation = array.allocation();
  if (allocation->bytes == 0 || allocation->kind != KERNA_MEMORY_DEVICE) {
    fail(KERNA_ERROR_VALUE,
         "cannot export {}: it is not in device memory that Kerna allocated. Export a copy.",
         array.describe());
  }
  // The other process sees all that was written. A CPU's memory also moves.
  const auto bytes = static_cast<int64_t>(allocation->bytes);
  const Array whole(array.context(), allocation,
                    Layout::dense({KERNA_UINT8, 1}, {&bytes, 1}, KERNA_ROW_MAJOR), 0,
                    KERNA_MEMORY_DEVICE, false);
  whole.native();
  whole.synchronize({});

  SharedAllocations& shared = shared_allocations();
  const std::lock_guard lock(shared.mutex);
  if (!allocation->shared_file) {
    std::unique_ptr<SharedFile> file = SharedFile::create();
    const backend::IpcToken token = array.device().native().export_memory(array.memory(), *file);
    allocation->shared_file = std::move(file);
    shared.add(allocation, array.device(), token);
  }
  record.file = allocation->shared_file->name();
  record.token = shared.entries.at(record.file).token;
  record.memory_bytes = array.memory().bytes;
  record.used_bytes = allocation->bytes;
  record.offset = array.place().offset;
}

std::shared_ptr<Allocation> import_memory(Device& device, const IpcRecord& record) {
  SharedAllocations& shared = shared_allocations();
  std::shared_ptr<Allocation> allocation;  // Declared first, so dropped after the lock is released.
  const std::lock_guard lock(shared.mutex);
  if (const auto known = shared.entries.find(record.file); known != shared.entries.end()) {
    allocation = known->second.allocation.lock();
    if (allocation)
      require_device(*known->second.device, device, "this process's array over that memory");
    if (allocation) return allocation;
  }
  auto opened = std::make_unique<Allocation>();
  opened->shared_file = SharedFile::open(record.file);
  if (!opened->shared_file) {
    fail(KERNA_ERROR_NOT_FOUND,
         "cannot import the array: process {} has released it, has ended, or is not on this "
         "machine. The exporter must keep its array until it has been imported.",
         record.file.process);
  }
  opened->memory =
      device.native().import_memory(record.token, *opened->shared_file, record.memory_bytes);
  opened->bytes = record.used_bytes;
  opened->memory->hand_out(record.used_bytes);
  allocation = retiring(std::move(opened), device.info().is_cpu ? nullptr : &device);
  shared.add(allocation, device, record.token);
  return allocation;
}

IpcRecord read_ipc_record(const kerna_ipc_handle& handle) {
  IpcRecord record{};
  std::memcpy(&record, handle.bytes, sizeof record);
  if (record.magic == ipc_magic && record.version > ipc_version) {
    fail(KERNA_ERROR_UNSUPPORTED,
         "cannot import the array: its handle has version {}, and Kerna {} reads only up to {}; "
         "upgrade Kerna here.",
         record.version, kerna_version(), ipc_version);
  }
  if (record.magic != ipc_magic || record.checksum != record.sum() ||
      record.ndim > KERNA_MAX_DIMS) {
    fail(KERNA_ERROR_VALUE, "cannot import the array: its handle is damaged, or is not Kerna's.");
  }
  return record;
}

}  // namespace

kerna_ipc_handle export_array(const Array& array) {
  require_ipc(array.device());
  const Layout& layout = array.layout();
  IpcRecord record{.magic = ipc_magic,
                   .version = ipc_version,
                   .backend = array.device().info().backend,
                   .item_bytes = layout.element.bytes,
                   .dtype = layout.element.dtype,
                   .ndim = static_cast<uint16_t>(layout.ndim),
                   .is_read_only = array.is_read_only(),
                   .extents = layout.extents,
                   .strides = layout.strides};
  if (!array.is_empty()) export_memory(array, record);
  record.checksum = record.sum();
  kerna_ipc_handle handle{};
  std::memcpy(handle.bytes, &record, sizeof record);
  return handle;
}

Array import_array(const std::shared_ptr<Context>& context, const kerna_ipc_handle& handle) {
  const IpcRecord record = read_ipc_record(handle);
  Device& device = context->device();
  require_ipc(device);
  if (record.backend != device.info().backend) {
    fail(KERNA_ERROR_VALUE, "cannot import the array on {}: it is in the memory of a {}.",
         device.info().id, record.backend == KERNA_BACKEND_CUDA ? "CUDA device" : "CPU");
  }
  const Layout layout =
      Layout::strided(Element::of(record.dtype, record.item_bytes),
                      {record.extents.data(), record.ndim}, record.strides.data());
  destroy_retired(Sweep::stalling);
  auto allocation = layout.count() == 0
                        ? nullptr
                        : device.making_room_for([&] { return import_memory(device, record); });
  return {context,       std::move(allocation), layout,
          record.offset, KERNA_MEMORY_DEVICE,   record.is_read_only != 0};
}

}  // namespace kerna
