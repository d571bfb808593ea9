// Copies to, from and between CUDA arrays. They count bytes, and Kerna's textures count texels, so
// each goes by way of a dense copy of the texels that it touches.
#include <algorithm>
#include <variant>

#include "arrays.hpp"
#include "copies.hpp"
#include "streams.hpp"

namespace kerna::cudart {
namespace {

// A box of an array's texels, and the bytes within it that a copy reads or writes.
class Window {
 public:
  // x and the width count bytes.
  Window(cudaArray_const_t array, const cudaPos& corner, const cudaExtent& extent)
      : array_(find_array(array)), part_(extent) {
    const size_t texel = array_->type.bytes();
    const cudaExtent whole = extent_in_bytes(*array_);
    const auto fits = [](size_t start, size_t count, size_t room) {
      return start <= room && count <= room - start;
    };
    if (!fits(corner.x, extent.width, whole.width) ||
        !fits(corner.y, extent.height, whole.height) ||
        !fits(corner.z, extent.depth, whole.depth)) {
      fail(cudaErrorInvalidValue, extent.width, " bytes x ", extent.height, " x ", extent.depth,
           " at (", corner.x, ", ", corner.y, ", ", corner.z, ") leave an array of ", whole.width,
           " bytes x ", whole.height, " x ", whole.depth, ".");
    }
    skipped_ = corner.x % texel;
    const size_t width = (skipped_ + extent.width + texel - 1) / texel;
    origin_ = array_->axes(corner.x / texel, corner.y, corner.z);
    shape_ = array_->type.with_channels(array_->axes(width, extent.height, extent.depth));
    box_ = {width * texel, extent.height, extent.depth};
  }

  // A run of bytes, which goes on from the end of a row to the start of the next.
  static Window run(cudaArray_const_t array, size_t x, size_t y, size_t count) {
    const size_t row = extent_in_bytes(*find_array(array)).width;
    if (x >= row || count > INT64_MAX) fail(cudaErrorInvalidValue, "the bytes leave the array.");
    Window window(array, {0, y, 0}, {row, (x + count + row - 1) / row, 1});
    window.skipped_ = x;
    window.part_ = {count, 1, 1};
    return window;
  }

  // Gives `fill` the bytes to set.
  void write(const Stream& queue, const std::function<void(const Bytes&)>& fill) const {
    const Bytes staged = staging();
    if (part_.width != box_.width || part_.height != box_.height) {
      move(kerna_texture_read_box, staged, queue);
    }
    fill(part_of(staged));
    move(kerna_texture_copy_box, staged, queue);
  }

  Bytes read(const Stream& queue) const {
    const Bytes staged = staging();
    move(kerna_texture_read_box, staged, queue);
    return part_of(staged);
  }

 private:
  static cudaExtent extent_in_bytes(const CudaArray& array) {
    const auto [width, height, depth] = array.extent;
    return {width * array.type.bytes(), std::max<size_t>(height, 1), std::max<size_t>(depth, 1)};
  }

  size_t box_bytes() const { return box_.width * box_.height * box_.depth; }
  Bytes staging() const { return empty<uint8_t>(context(), {box_bytes()}); }

  Bytes part_of(const Bytes& staged) const {
    return staged
        .slice(0, static_cast<int64_t>(skipped_), static_cast<int64_t>(box_bytes() - skipped_))
        .restride({part_.depth, part_.height, part_.width},
                  {box_.height * box_.width, box_.width, 1});
  }

  void move(decltype(kerna_texture_read_box) function, const Bytes& staged,
            const Stream& queue) const {
    const View flat =
        view_from(kerna_array_reinterpret, staged.get(), array_->type.dtype, 0U, KERNA_ROW_MAJOR);
    const View texels =
        view_from(kerna_array_reshape, flat.get(), static_cast<uint32_t>(shape_.size()),
                  shape_.data(), KERNA_ROW_MAJOR);
    check(function(array_->texels.get(), origin_.data(), texels.get(), queue.get()));
  }

  std::shared_ptr<CudaArray> array_;
  Extents origin_, shape_;
  // In bytes: the box, and its part that starts after the skipped ones.
  cudaExtent box_, part_;
  size_t skipped_;
};

using Place = std::variant<Window, Side>;

void enqueue_array_copy(const Place& to, const Place& from, const Stream& queue) {
  const auto strides = [](const Side& side) { return Shape{side.strides[0], side.strides[1], 1}; };
  if (const Side* side = std::get_if<Side>(&to)) {
    const Bytes bytes = std::get<Window>(from).read(queue);
    if (side->view) return side->view->copy_from(bytes, queue);
    return unlocked([&] { bytes.read(side->start, strides(*side), queue); });
  }
  std::get<Window>(to).write(queue, [&](const Bytes& bytes) {
    const Side* side = std::get_if<Side>(&from);
    if (!side) return bytes.copy_from(std::get<Window>(from).read(queue), queue);
    if (side->view) return bytes.copy_from(*side->view, queue);
    unlocked([&] { bytes.write(side->start, strides(*side), queue); });
  });
}

void check_direction(const cudaMemcpy3DParms& copy, cudaError_t code) {
  const cudaMemcpyKind kind = copy.kind;
  if (kind == cudaMemcpyDefault || kind == cudaMemcpyDeviceToDevice ||
      (kind == cudaMemcpyHostToDevice && !copy.srcArray) ||
      (kind == cudaMemcpyDeviceToHost && !copy.dstArray)) {
    return;
  }
  fail(code, "an array is on the device, which the direction does not say.");
}

// `copy` counts bytes along x. A run has one row, which may pass the ends of an array's rows.
Work::Enqueue moving_bytes(const cudaMemcpy3DParms& copy, bool is_run) {
  const cudaExtent& extent = copy.extent;
  if (extent.width == 0 || extent.height == 0 || extent.depth == 0) return [](const Stream&) {};
  const auto place = [&](End end, cudaArray_t array, const cudaPitchedPtr& memory,
                         const cudaPos& corner) -> Place {
    if (array && is_run) return Window::run(array, corner.x, corner.y, extent.width);
    if (array) return Window(array, corner, extent);
    if (memory.pitch < extent.width) {
      fail(cudaErrorInvalidValue, "rows of ", extent.width, " bytes exceed the pitch.");
    }
    return locate(end, memory, corner, extent, copy.kind);
  };
  return [to = place(End::destination, copy.dstArray, copy.dstPtr, copy.dstPos),
          from = place(End::source, copy.srcArray, copy.srcPtr, copy.srcPos)](const Stream& queue) {
    enqueue_array_copy(to, from, queue);
  };
}

// One end of a copy of one or two dimensions.
struct FlatEnd {
  FlatEnd(cudaArray_const_t texels, size_t x, size_t y)
      : is_array(true), array(const_cast<cudaArray_t>(texels)), corner{x, y, 0} {}
  FlatEnd(const void* start, size_t pitch) : memory{const_cast<void*>(start), pitch} {}

  bool is_array = false;
  cudaArray_t array = nullptr;
  cudaPos corner{};
  cudaPitchedPtr memory{};
};

// With no height, it copies a run. With no stream, it waits as the calls do that are not Async.
cudaError_t copy_flat(const FlatEnd& to, const FlatEnd& from, size_t width,
                      std::optional<size_t> height, cudaMemcpyKind kind,
                      std::optional<cudaStream_t> stream = {},
                      const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    for (const FlatEnd* end : {&to, &from}) {
      if (end->is_array) {
        find_array(end->array);
      } else if (height > 1 && end->memory.pitch < width) {
        fail(cudaErrorInvalidPitchValue, "rows of ", width, " bytes exceed the pitch.");
      }
    }
    const cudaMemcpy3DParms copy{from.array,
                                 from.corner,
                                 from.memory,
                                 to.array,
                                 to.corner,
                                 to.memory,
                                 {width, height.value_or(1), 1},
                                 kind};
    check_direction(copy, cudaErrorInvalidMemcpyDirection);
    Work work(cudaGraphNodeTypeMemcpy, moving_bytes(copy, !height));
    work.params.memcpy.copyParams = copy;
    const bool waits = !stream && kind != cudaMemcpyDeviceToDevice;
    waits ? submit_and_wait(nullptr, work) : submit(stream.value_or(nullptr), work);
  };
  return call(body, name);
}

}  // namespace

Work::Enqueue array_copy(cudaMemcpy3DParms copy) {
  if ((copy.srcArray && copy.srcPtr.ptr) || (copy.dstArray && copy.dstPtr.ptr)) {
    fail(cudaErrorInvalidValue, "each end is an array or a pointer, and not both.");
  }
  check_direction(copy, cudaErrorInvalidValue);
  const size_t texel = find_array(copy.srcArray ? copy.srcArray : copy.dstArray)->type.bytes();
  if (copy.dstArray && find_array(copy.dstArray)->type.bytes() != texel) {
    fail(cudaErrorInvalidValue, "the two arrays' texels differ in size.");
  }
  for (const cudaPitchedPtr& memory : {copy.srcPtr, copy.dstPtr}) {
    if (memory.ptr && copy.extent.depth > 1 && memory.ysize < copy.extent.height) {
      fail(cudaErrorInvalidPitchValue, "the memory has only ", memory.ysize, " rows in a slice.");
    }
  }
  // A GPU counts x in texels at both ends. What is too large stays too large for any array.
  for (size_t* x : {&copy.extent.width, &copy.srcPos.x, &copy.dstPos.x}) {
    *x = std::min<size_t>(*x, UINT32_MAX) * texel;
  }
  return moving_bytes(copy, false);
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaMemcpy2DToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src,
                                size_t spitch, size_t width, size_t height, cudaMemcpyKind kind) {
  return copy_flat({dst, wOffset, hOffset}, {src, spitch}, width, height, kind);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset,
                                     const void* src, size_t spitch, size_t width, size_t height,
                                     cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_flat({dst, wOffset, hOffset}, {src, spitch}, width, height, kind, stream);
}

cudaError_t cudaMemcpy2DFromArray(void* dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                                  size_t hOffset, size_t width, size_t height,
                                  cudaMemcpyKind kind) {
  return copy_flat({dst, dpitch}, {src, wOffset, hOffset}, width, height, kind);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* dst, size_t dpitch, cudaArray_const_t src,
                                       size_t wOffset, size_t hOffset, size_t width, size_t height,
                                       cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_flat({dst, dpitch}, {src, wOffset, hOffset}, width, height, kind, stream);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                     cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                     size_t width, size_t height, cudaMemcpyKind kind) {
  return copy_flat({dst, wOffsetDst, hOffsetDst}, {src, wOffsetSrc, hOffsetSrc}, width, height,
                   kind);
}

cudaError_t cudaMemcpyToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src,
                              size_t count, cudaMemcpyKind kind) {
  return copy_flat({dst, wOffset, hOffset}, {src, count}, count, {}, kind);
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src,
                                   size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_flat({dst, wOffset, hOffset}, {src, count}, count, {}, kind, stream);
}

cudaError_t cudaMemcpyFromArray(void* dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                size_t count, cudaMemcpyKind kind) {
  return copy_flat({dst, count}, {src, wOffset, hOffset}, count, {}, kind);
}

cudaError_t cudaMemcpyFromArrayAsync(void* dst, cudaArray_const_t src, size_t wOffset,
                                     size_t hOffset, size_t count, cudaMemcpyKind kind,
                                     cudaStream_t stream) {
  return copy_flat({dst, count}, {src, wOffset, hOffset}, count, {}, kind, stream);
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                   cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                   size_t count, cudaMemcpyKind kind) {
  return copy_flat({dst, wOffsetDst, hOffsetDst}, {src, wOffsetSrc, hOffsetSrc}, count, {}, kind);
}
