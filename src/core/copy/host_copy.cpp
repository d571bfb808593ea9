#include "core/copy/host_copy.hpp"

#include "core/copy/copy.hpp"
#include "core/copy/strided_copy.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

// From this size on, reordering is worth a kernel, and new memory is worth huge pages.
constexpr uint64_t large_bytes = 4 << 20;

struct HostArray {
  std::byte* data;
  const Layout& layout;
};

void copy_between(Direction direction, HostArray near_device, HostArray host) {
  const bool is_up = direction == Direction::up;
  const HostArray& to = is_up ? near_device : host;
  const HostArray& from = is_up ? host : near_device;
  copy_on_host(to.data, to.layout, from.data, from.layout);
}

void move_run(Direction direction, backend::Place device, std::byte* host, uint64_t bytes,
              Stream& stream) {
  Stager& stager = stream.device().stager();
  if (stager.is_worthwhile(direction, host, bytes)) {
    stream.drain({});
    if (stager.copy(direction, device, host, bytes)) return;
  }
  backend::Queue& queue = stream.timeline()->queue();
  direction == Direction::up ? queue.write(device, host, bytes) : queue.read(host, device, bytes);
  stream.finish({});
}

void move(Direction direction, const Array& array, HostArray host, Stream& stream,
          const Deadline& deadline) {
  const bool is_up = direction == Direction::up;
  array.await_access(is_up, deadline, &stream);
  if (array.memory().is_host_resident) {
    stream.drain(deadline);
    if (is_up) array.memory().note_write(array.span());
    return copy_between(direction, {array.memory().host + array.place().offset, array.layout()},
                        host);
  }
  // With no deadline, the copy itself can queue behind the stream's work, which saves a round trip.
  stream.poll(deadline);

  const StridedCopy loops(array.layout(), host.layout);
  if (loops.is_one_run()) {
    return move_run(direction, array.place() + static_cast<uint64_t>(loops.to_shift),
                    host.data + loops.from_shift, loops.run_bytes, stream);
  }

  // Only dense runs cross the bus, so one side or both must reorder through a temporary.
  const uint64_t bytes = host.layout.bytes();
  if (array.layout().is_packed() && (bytes < large_bytes || !host.layout.is_packed())) {
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(bytes);
    advise_huge_pages(buffer.get(), bytes);
    const HostArray packed{buffer.get(), array.layout()};
    if (is_up) copy_between(direction, packed, host);
    move_run(direction, array.place(), packed.data, bytes, stream);
    if (!is_up) copy_between(direction, packed, host);
    return;
  }
  const Array packed = array.scratch(host.layout.packed(), stream);
  if (!is_up) copy(packed, array, stream);
  move(direction, packed, host, stream, {});
  if (!is_up) return;
  copy(array, packed, stream);
  stream.synchronize({});
}

}  // namespace

void transfer(Direction direction, const Array& array, std::byte* host, const int64_t* host_strides,
              Stream& stream, const Deadline& deadline) {
  constexpr const char* action = "copy from or to ordinary memory on a stream";
  stream.refuse_if_recording(action);
  if (direction == Direction::up) array.require_writable();
  if (array.is_empty()) return;
  if (!host) fail(KERNA_ERROR_VALUE, "cannot copy {}: the host pointer is null.", array.describe());
  const Layout layout = host_strides
                            ? Layout::strided(array.element(), array.shape(), host_strides)
                            : Layout::dense(array.element(), array.shape(), array.layout().order());
  if (direction == Direction::down) {
    if (layout.repeats_elements()) {
      fail(
          KERNA_ERROR_VALUE,
          "cannot copy into host memory with a stride of 0: several elements would share a place.");
    }
    if (layout.bytes() >= large_bytes && layout.is_packed())
      advise_huge_pages(host, layout.bytes());
  }
  move(direction, array, {host, layout}, stream, deadline);
  // Had another thread begun a recording meanwhile, a reordering kernel was kept and not run.
  stream.refuse_if_recording(action);
}

void transfer_whole(Direction direction, const Array& array, std::byte* host, uint64_t bytes) {
  if (bytes != array.layout().bytes()) {
    fail(KERNA_ERROR_VALUE, "{} has {} bytes, but the host memory has {}.", array.describe(),
         array.layout().bytes(), bytes);
  }
  transfer(direction, array, host, nullptr, *array.context()->default_stream(), {});
}

}  // namespace kerna
