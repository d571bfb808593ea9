// Texture objects, each over a CUDA array of its own or over linear memory.
#include <bit>

#include "backends/cuda/objects.hpp"
#include "support/dtype.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace kerna::cuda {

struct TexelKernel {
  TexelKernel(ContextHandle context, const std::string& ptx) : module(context) {
    constexpr const char* doing = "load the kernel that fills textures";
    check(cu.cuModuleLoadDataEx(module.out(), ptx.c_str(), 0, nullptr, nullptr), doing);
    check(cu.cuModuleGetFunction(&function, module.get(), "kerna_texels"), doing);
  }

  Owned<ModuleHandle, &Driver::cuModuleUnload> module;
  FunctionHandle function = nullptr;
};

namespace {

int format_of(kerna_dtype dtype) {
  switch (dtype) {
    case KERNA_INT8: return CU_AD_FORMAT_SIGNED_INT8;
    case KERNA_INT16: return CU_AD_FORMAT_SIGNED_INT16;
    case KERNA_INT32: return CU_AD_FORMAT_SIGNED_INT32;
    case KERNA_UINT8: return CU_AD_FORMAT_UNSIGNED_INT8;
    case KERNA_UINT16: return CU_AD_FORMAT_UNSIGNED_INT16;
    case KERNA_UINT32: return CU_AD_FORMAT_UNSIGNED_INT32;
    case KERNA_FLOAT16: return CU_AD_FORMAT_HALF;
    default: return CU_AD_FORMAT_FLOAT;
  }
}

int address_mode_of(kerna_edge edge) {
  switch (edge) {
    case KERNA_EDGE_BORDER: return CU_TR_ADDRESS_MODE_BORDER;
    case KERNA_EDGE_WRAP: return CU_TR_ADDRESS_MODE_WRAP;
    case KERNA_EDGE_MIRROR: return CU_TR_ADDRESS_MODE_MIRROR;
    default: return CU_TR_ADDRESS_MODE_CLAMP;
  }
}

constexpr unsigned tile_width = 32;
constexpr unsigned tile_height = 8;

uint32_t texel_bytes(const backend::TexelShape& shape) {
  return shape.channels * traits(shape.dtype).bytes;
}

bool is_one_plane(const backend::TexelShape& shape) {
  return shape.storage != KERNA_STORAGE_VIEW && shape.ndim == 2 && !shape.has_layers();
}

ResourceDescriptor linear_memory(const backend::TexelShape& shape) {
  ResourceDescriptor resource{shape.ndim == 1 ? CU_RESOURCE_TYPE_LINEAR : CU_RESOURCE_TYPE_PITCH2D};
  resource.linear = {address_of(shape.place), format_of(shape.dtype), shape.channels,
                     shape.size[0] * texel_bytes(shape)};
  if (shape.ndim == 2) {
    resource.linear.width = shape.size[0];
    resource.linear.height = shape.size[1];
    resource.linear.row_bytes = shape.row_bytes;
  }
  return resource;
}

// Loaded once for each size of texel, and never unloaded.
FunctionHandle texel_kernel(Gpu& gpu, uint32_t bytes) {
  constexpr std::array types{"b8", "b16", "b32", "v2.b32", "v4.b32"};
  constexpr std::array texels{"{%half}", "{%half}", "{%word0}", "{%word0, %word1}",
                              "{%word0, %word1, %word2, %word3}"};
  const auto size = static_cast<size_t>(std::countr_zero(bytes));
  const auto load = [&] {
    return std::make_unique<TexelKernel>(
        gpu.context, text(fmt::runtime(embedded_file("backends/cuda/texel_kernel.ptx")), bytes,
                          types[size], texels[size]));
  };
  return gpu.texel_kernels[size].get(load)->function;
}

struct Texture : backend::Texture {
  Texture(ContextHandle context, std::shared_ptr<const backend::Texels> sampled)
      : texels(std::move(sampled)), object(context), surface_object(context) {}

  const std::shared_ptr<const backend::Texels> texels;
  Owned<unsigned long long, &Driver::cuTexObjectDestroy> object;
  Owned<unsigned long long, &Driver::cuSurfObjectDestroy> surface_object;
};

}  // namespace

Texels::Texels(Gpu& gpu, const backend::TexelShape& shape)
    : context_(gpu.context), shape_(shape), array_(gpu.context), surface_(gpu.context) {
  const Current current(context_);
  resource_ = shape.storage == KERNA_STORAGE_VIEW ? linear_memory(shape) : create_array();
  if (!is_one_plane(shape)) return;
  check(cu.cuSurfObjectCreate(surface_.out(), &resource_), "make a texture");
  texel_kernel_ = texel_kernel(gpu, texel_bytes(shape));
}

std::unique_ptr<backend::Texture> Texels::sample(const backend::Sampling& sampling) const {
  // A border needs no normalized coordinates: the programming guide asks for them only to wrap or
  // mirror, though cuda.h's comment names clamping alone.
  const auto mode = [&](size_t axis) { return address_mode_of(sampling.edges[axis]); };
  TextureDescriptor how{.address_modes = {mode(0), mode(1), mode(2)},
                        .filter_mode = sampling.filter == KERNA_FILTER_LINEAR
                                           ? CU_TR_FILTER_MODE_LINEAR
                                           : CU_TR_FILTER_MODE_POINT,
                        .border = sampling.border};
  if (is_integer(shape_.dtype) && !sampling.as_fractions) how.flags |= CU_TRSF_READ_AS_INTEGER;
  if (sampling.is_normalized) how.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  const Current current(context_);
  auto texture = std::make_unique<Texture>(context_, shared_from_this());
  check(cu.cuTexObjectCreate(texture->object.out(), &resource_, &how, nullptr), "make a texture");
  texture->handle = texture->object.get();
  if (shape_.storage == KERNA_STORAGE_WRITABLE) {
    check(cu.cuSurfObjectCreate(texture->surface_object.out(), &resource_), "make a texture");
    texture->surface = texture->surface_object.get();
  }
  return texture;
}

ResourceDescriptor Texels::create_array() {
  ArrayDescriptor array{shape_.size[0], shape_.ndim > 1 ? shape_.size[1] : 0,
                        shape_.ndim > 2 || shape_.has_layers() ? shape_.size[2] : 0,
                        format_of(shape_.dtype), shape_.channels};
  if (shape_.storage == KERNA_STORAGE_WRITABLE || is_one_plane(shape_)) {
    array.flags |= CUDA_ARRAY3D_SURFACE_LDST;
  }
  if (shape_.is_layered) array.flags |= CUDA_ARRAY3D_LAYERED;
  if (shape_.is_cubemap) array.flags |= CUDA_ARRAY3D_CUBEMAP;
  check(cu.cuArray3DCreate(array_.out(), &array), "allocate a texture");
  ResourceDescriptor resource{CU_RESOURCE_TYPE_ARRAY};
  resource.array = array_.get();
  return resource;
}

void Texels::fill(const backend::Box& box, Address from, StreamHandle stream) const {
  if (texel_kernel_ && box.origin == backend::Dim3{} && from % texel_bytes(shape_) == 0) {
    unsigned long long to = surface_.get();
    auto width = static_cast<unsigned>(box.size[0]);
    auto height = static_cast<unsigned>(box.size[1]);
    std::array<void*, 4> values{&to, &from, &width, &height};
    return check(cu.cuLaunchKernel(texel_kernel_, (width + tile_width - 1) / tile_width,
                                   (height + tile_height - 1) / tile_height, 1, tile_width,
                                   tile_height, 1, 0, stream, values.data(), nullptr),
                 "fill the texture");
  }
  const Copy3D copy = copy_from(box, from);
  check(cu.cuMemcpy3DAsync(&copy, stream), "fill the texture");
}

void Texels::read(const backend::Box& box, Address to, StreamHandle stream) const {
  Copy3D copy = copy_from(box, to);
  std::swap(copy.from, copy.to);
  check(cu.cuMemcpy3DAsync(&copy, stream), "read the texture");
}

Copy3D Texels::copy_from(const backend::Box& box, Address dense) const {
  const size_t row_bytes = box.size[0] * texel_bytes(shape_);
  return {.from = {.memory_type = CU_MEMORYTYPE_UNIFIED,
                   .address = dense,
                   .pitch = row_bytes,
                   .height = box.size[1]},
          .to = {.x_bytes = box.origin[0] * texel_bytes(shape_),
                 .y = box.origin[1],
                 .z = box.origin[2],
                 .memory_type = CU_MEMORYTYPE_ARRAY,
                 .array = array_.get()},
          .width_bytes = row_bytes,
          .height = box.size[1],
          .depth = box.size[2]};
}

}  // namespace kerna::cuda
