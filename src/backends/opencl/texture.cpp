// Textures, each an image and its sampler.
#include "backends/opencl/emulator_hooks.hpp"
#include "backends/opencl/objects.hpp"
#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna::opencl {
namespace {

cl_channel_type channel_type_of(kerna_dtype dtype) {
  switch (dtype) {
    case KERNA_INT8: return CL_SIGNED_INT8;
    case KERNA_INT16: return CL_SIGNED_INT16;
    case KERNA_INT32: return CL_SIGNED_INT32;
    case KERNA_UINT8: return CL_UNSIGNED_INT8;
    case KERNA_UINT16: return CL_UNSIGNED_INT16;
    case KERNA_UINT32: return CL_UNSIGNED_INT32;
    case KERNA_FLOAT16: return CL_HALF_FLOAT;
    default: return CL_FLOAT;
  }
}

cl_channel_type fraction_type_of(kerna_dtype dtype) {
  switch (dtype) {
    case KERNA_INT8: return CL_SNORM_INT8;
    case KERNA_INT16: return CL_SNORM_INT16;
    case KERNA_UINT8: return CL_UNORM_INT8;
    default: return CL_UNORM_INT16;
  }
}

cl_channel_order channel_order_of(uint32_t channels) {
  if (channels == 1) return CL_R;
  return channels == 2 ? CL_RG : CL_RGBA;
}

cl_addressing_mode addressing_of(kerna_edge edge) {
  switch (edge) {
    case KERNA_EDGE_BORDER: return CL_ADDRESS_CLAMP;
    case KERNA_EDGE_WRAP: return CL_ADDRESS_REPEAT;
    case KERNA_EDGE_MIRROR: return CL_ADDRESS_MIRRORED_REPEAT;
    default: return CL_ADDRESS_CLAMP_TO_EDGE;
  }
}

// PTX samples the host's memory, but a driver may keep the image in a copy of its own. So this
// writes a texel, and looks whether it arrives.
bool is_kept_in(void* host, cl_mem image, const Target& target) {
  constexpr backend::Dim3 origin{}, one{1, 1, 1};
  constexpr std::array<uint8_t, 16> texel{1};
  uint8_t& first = *static_cast<uint8_t*>(host);
  first = 0;
  check(cl.clEnqueueWriteImage(target.mapping_queue.get(), image, CL_TRUE, origin.data(),
                               one.data(), 0, 0, texel.data(), 0, nullptr, nullptr),
        "make a texture");
  check(cl.clFinish(target.mapping_queue.get()), "make a texture");
  return first == texel[0];
}

Owned<cl_mem> create_image(const Target& target, const backend::TextureShape& shape,
                           cl_mem_flags flags, const cl_image_desc& layout, void* host) {
  const cl_image_format format{
      channel_order_of(shape.channels),
      shape.as_fractions ? fraction_type_of(shape.dtype) : channel_type_of(shape.dtype)};
  return Owned<cl_mem>(create("make a texture of that type and number of channels",
                              cl.clCreateImage, target.context.get(), flags, &format, &layout,
                              host));
}

}  // namespace

bool needs_padding(const Target& target, const backend::TextureShape& shape) {
  return target.quirks.needs_padded_images && shape.channels != 4 &&
         (shape.channels == 2 || shape.dtype == KERNA_FLOAT16);
}

Texture::Texture(const Target& target, const backend::TextureShape& shape) : size(shape.size) {
  shape.storage == KERNA_STORAGE_VIEW ? create_view(target, shape) : create_copy(target, shape);
  surface = handle = reinterpret_cast<uintptr_t>(view.get());
  const cl_filter_mode filter =
      shape.filter == KERNA_FILTER_LINEAR ? CL_FILTER_LINEAR : CL_FILTER_NEAREST;
  sampler.reset(create("make a sampler", cl.clCreateSampler, target.context.get(),
                       cl_bool{shape.is_normalized}, addressing_of(shape.edge), filter));
}

void Texture::create_copy(const Target& target, const backend::TextureShape& shape) {
  constexpr std::array<cl_mem_object_type, 3> types{CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D,
                                                    CL_MEM_OBJECT_IMAGE3D};
  cl_mem_flags flags = CL_MEM_READ_WRITE;
  void* host = nullptr;
  if (target.description.has_addresses) {
    constexpr size_t alignment = 4096;  // Intel's driver copies memory that is not aligned.
    const size_t bytes = size[0] * size[1] * size[2] * shape.channels * traits(shape.dtype).bytes;
    size_t room = bytes + alignment;
    texels = std::make_unique_for_overwrite<std::byte[]>(room);
    host = texels.get();
    std::align(alignment, bytes, host, room);
    flags |= CL_MEM_USE_HOST_PTR;
  }
  image =
      create_image(target, shape, flags, {types[shape.ndim - 1], size[0], size[1], size[2]}, host);
  if (host && (!target.quirks.may_copy_images || is_kept_in(host, image.get(), target))) {
    view = make_texture_view(shape, host);
  }
}

void Texture::create_view(const Target& target, const backend::TextureShape& shape) {
  const Memory& memory = memory_of(shape.place);
  if (memory.address == 0 && (memory.is_mirrored() || shape.place.offset != 0 || shape.ndim != 1)) {
    fail(KERNA_ERROR_UNSUPPORTED,
         "cannot make a texture that views this array: on {}, it must have 1 dimension, and be at "
         "the start of its "
         "device memory.",
         target.description.info.id);
  }
  std::byte* const host = memory.address == 0 ? nullptr : memory.host + shape.place.offset;
  if (host) view = make_texture_view(shape, host);
  constexpr cl_mem_flags over_host = CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR;
  if (needs_padding(target, shape)) {
    why_no_image = "this driver reads no such texels in place; use 4 channels, or a copy";
  } else if (host && target.quirks.may_copy_images) {
    why_no_image = "this driver may keep an image in a copy of its own; use a copy";
  } else if (shape.ndim == 2) {
    image = create_image(target, shape, over_host,
                         {.image_type = CL_MEM_OBJECT_IMAGE2D,
                          .image_width = size[0],
                          .image_height = size[1],
                          .image_row_pitch = shape.row_bytes},
                         host);
  } else if (!target.quirks.crashes_on_buffer_images || !target.description.has_addresses) {
    cl_image_desc layout{CL_MEM_OBJECT_IMAGE1D_BUFFER, size[0]};
    layout.buffer = memory.as_buffer();
    image = create_image(target, shape, CL_MEM_READ_ONLY, layout, nullptr);
  } else if (host && size[0] <= target.description.info.max_texture[0]) {
    image = create_image(target, shape, over_host, {CL_MEM_OBJECT_IMAGE1D, size[0]}, host);
  } else {
    why_no_image =
        "this driver reads no view of a cl_mem, nor one longer than max_texture; pass the array";
  }
}

void Texture::read(cl_command_queue queue, backend::Place to) const {
  const Memory& target = memory_of(to);
  constexpr backend::Dim3 origin{};
  check(target.host
            ? cl.clEnqueueReadImage(queue, image.get(), CL_FALSE, origin.data(), size.data(), 0, 0,
                                    target.host + to.offset, 0, nullptr, nullptr)
            : cl.clEnqueueCopyImageToBuffer(queue, image.get(), target.as_buffer(), origin.data(),
                                            size.data(), to.offset, 0, nullptr, nullptr),
        "read the texture");
}

void Texture::fill(cl_command_queue queue, backend::Place from) const {
  const Memory& source = memory_of(from);
  constexpr backend::Dim3 origin{};
  check(source.host
            ? cl.clEnqueueWriteImage(queue, image.get(), CL_FALSE, origin.data(), size.data(), 0, 0,
                                     source.host + from.offset, 0, nullptr, nullptr)
            : cl.clEnqueueCopyBufferToImage(queue, source.as_buffer(), image.get(), from.offset,
                                            origin.data(), size.data(), 0, nullptr, nullptr),
        "fill the texture");
}

}  // namespace kerna::opencl
