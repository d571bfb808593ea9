#include "core/copy/peer_copy.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "core/copy/copy.hpp"
#include "core/copy/host_copy.hpp"
#include "core/copy/strided_copy.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

// Bounds each temporary, and is still enough for the stager to use several threads.
constexpr uint64_t max_piece_bytes = 16 << 20;

constexpr const char* peer_copy_action = "copy between two devices on a stream";

// Calls `visit` with matching views of the arrays, cut so that those of a dense `leading` are
// dense.
template <class Visit>
void for_each_piece(const Array& leading, const Array& other, const Visit& visit) {
  const Layout& layout = leading.layout();
  if (layout.bytes() <= max_piece_bytes || layout.count() == 1) return visit(leading, other);
  const auto axes = axes_by_stride(layout);
  uint32_t rank = layout.ndim - 1;
  while (layout.extents[axes[rank]] == 1) --rank;
  const uint32_t axis = axes[rank];
  const int64_t extent = layout.extents[axis];
  const uint64_t row_bytes = layout.bytes() / static_cast<uint64_t>(extent);
  const auto rows = static_cast<int64_t>(std::max<uint64_t>(max_piece_bytes / row_bytes, 1));
  for (int64_t start = 0; start < extent; start += rows) {
    const auto piece_of = [&](const Array& whole) {
      return whole.view(slice(whole.layout(), axis, start, std::min(rows, extent - start), 1));
    };
    for_each_piece(piece_of(leading), piece_of(other), visit);
  }
}

// `on_host` is host memory on which no work is pending.
void transfer_array(Direction direction, const Array& array, const Array& on_host, Stream& stream) {
  if (direction == Direction::down) on_host.memory().note_write(on_host.span());
  transfer(direction, array, on_host.memory().host + on_host.place().offset,
           on_host.layout().strides.data(), stream, {});
}

void copy_directly(Direction direction, const Array& array, Stream& stream, const Array& on_host,
                   Stream& host_stream) {
  host_stream.drain({});
  on_host.await_access(direction == Direction::down, {}, &host_stream);
  const auto move_piece = [&](const Array& piece, const Array& host_piece) {
    transfer_array(direction, piece, host_piece, stream);
  };
  const bool needs_no_temporary =
      array.memory().is_host_resident || StridedCopy(array.layout(), on_host.layout()).is_one_run();
  needs_no_temporary ? move_piece(array, on_host) : for_each_piece(array, on_host, move_piece);
}

// The source's device fills one pinned buffer while the destination's takes the other.
void copy_by_relay(const Array& to, Stream& to_stream, const Array& from, Stream& from_stream) {
  struct Leg {
    Array to;
    Array pinned;
  };
  // Few sizes, so that the pool soon has them all: pinning is slow.
  const auto capacity = static_cast<int64_t>(
      std::max(std::min(std::bit_ceil(to.layout().bytes()), max_piece_bytes), to.element().bytes));
  std::array<std::optional<Array>, 2> buffers;
  size_t turn = 0;
  std::optional<Leg> fetching;

  const auto await_fetched = [&] {
    if (fetching) fetching->pinned.await_access(false, {}, nullptr);
    return std::exchange(fetching, std::nullopt);
  };
  const auto deliver = [&](const std::optional<Leg>& leg) {
    if (leg) transfer_array(Direction::up, leg->to, leg->pinned, to_stream);
  };
  for_each_piece(to, from, [&](const Array& to_piece, const Array& from_piece) {
    std::optional<Array>& buffer = buffers[turn++ % 2];
    if (!buffer) {
      buffer.emplace(Array::empty(from.context(),
                                  Layout::dense({KERNA_UINT8, 1}, {&capacity, 1}, KERNA_ROW_MAJOR),
                                  KERNA_MEMORY_PINNED, from_stream));
    }
    const std::optional<Leg> fetched = await_fetched();
    fetching.emplace(Leg{to_piece, buffer->view({to_piece.layout().packed()})});
    copy(fetching->pinned, from_piece, from_stream);
    // Had another thread begun a recording meanwhile, that copy was kept and not run.
    from_stream.refuse_if_recording(peer_copy_action);
    deliver(fetched);
  });
  deliver(await_fetched());
}

void copy_apart(const Array& to, Stream& to_stream, const Array& from, Stream& from_stream) {
  if (from.memory().is_host_resident) {
    copy_directly(Direction::up, to, to_stream, from, from_stream);
  } else if (to.memory().is_host_resident) {
    copy_directly(Direction::down, from, from_stream, to, to_stream);
  } else {
    copy_by_relay(to, to_stream, from, from_stream);
  }
}

}  // namespace

void peer_copy(const Array& to, const Array& from, Stream* stream) {
  if (stream && &stream->device() != &to.device() && &stream->device() != &from.device()) {
    fail(KERNA_ERROR_VALUE,
         "the stream is of another device: it is on {}, and the copy from {} to {}.",
         stream->device().info().id, from.device().info().id, to.device().info().id);
  }
  const auto stream_for = [&](const Array& array) -> Stream& {
    Stream& chosen = stream && &stream->device() == &array.device()
                         ? *stream
                         : *array.context()->default_stream();
    chosen.refuse_if_recording(peer_copy_action);
    return chosen;
  };
  check_copy(to, from);
  Stream& to_stream = stream_for(to);
  Stream& from_stream = stream_for(from);
  if (to.is_empty()) return;
  // Two devices can wrap the same host memory.
  copy_apart(to, to_stream,
             to.may_overlap(from) ? copied(from, to.layout().packed(), from_stream) : from,
             from_stream);
}

}  // namespace kerna
