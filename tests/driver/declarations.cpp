// Holds Kerna's own declarations of the CUDA Driver API against cuda.h. Compiling is the test.
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "backends/cuda/driver.hpp"

// Before cuda.h, whose macros would replace some of these names.
namespace ours {
using namespace kerna::cuda;
#define KEEP_VALUE(name, value) constexpr int value_of_##name = kerna::cuda::name;
KERNA_CUDA_CONSTANTS(KEEP_VALUE)
#define KEEP_TYPE(name, suffix, parameters) using type_of_##name = Result parameters;
KERNA_CUDA_FUNCTIONS(KEEP_TYPE, KEEP_TYPE)
}  // namespace ours

#include <cuda.h>

#define CHECK_VALUE(name, value) static_assert(ours::value_of_##name == name, #name);
KERNA_CUDA_CONSTANTS(CHECK_VALUE)

// NOLINTBEGIN(bugprone-sizeof-expression): the sizes of pointers are meant

// Whether two types are passed alike and, if they are pointers, lead to things of one size.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    if constexpr (requires { sizeof(OurTarget); }) {
      return alike<OurTarget, TheirTarget>();
    } else {
      return true;  // A handle, or void.
    }
  } else {
    return std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs> &&
           sizeof(Ours) == sizeof(Theirs);
  }
}

template <class... Ours, class... Theirs>
constexpr bool agree(int (*)(Ours...), CUresult (*)(Theirs...)) {
  return (alike<Ours, Theirs>() && ...);
}

static_assert(!alike<int*, size_t*>() && !alike<int, float>() && !alike<void*, CUdeviceptr>());

// cuda.h turns a name into its newest symbol. For these, Kerna keeps an older one with the same
// parameters, so as to work with older drivers.
constexpr bool keeps_older_symbol(std::string_view name) { return name == "cuEventElapsedTime"; }

#define SPELL(symbol) #symbol
#define CHECK_FUNCTION(name, suffix, parameters)                                               \
  static_assert(agree(static_cast<ours::type_of_##name*>(nullptr), decltype(&name){}), #name); \
  static_assert(std::string_view(SPELL(name)) == #name #suffix || keeps_older_symbol(#name), #name);
KERNA_CUDA_FUNCTIONS(CHECK_FUNCTION, CHECK_FUNCTION)

#define SAME_FIELD(Ours, our_field, Theirs, their_field)                            \
  static_assert(offsetof(ours::Ours, our_field) == offsetof(Theirs, their_field) && \
                sizeof(ours::Ours::our_field) == sizeof(Theirs::their_field))

#define ARRAY_FIELD(ours, theirs) SAME_FIELD(ArrayDescriptor, ours, CUDA_ARRAY3D_DESCRIPTOR, theirs)
ARRAY_FIELD(width, Width);
ARRAY_FIELD(height, Height);
ARRAY_FIELD(depth, Depth);
ARRAY_FIELD(format, Format);
ARRAY_FIELD(channels, NumChannels);
ARRAY_FIELD(flags, Flags);

#define COPY_FIELD(ours, theirs) SAME_FIELD(Copy3D, ours, CUDA_MEMCPY3D, theirs)
#define SIDE_FIELD(ours, theirs)      \
  COPY_FIELD(from.ours, src##theirs); \
  COPY_FIELD(to.ours, dst##theirs)
SIDE_FIELD(x_bytes, XInBytes);
SIDE_FIELD(y, Y);
SIDE_FIELD(z, Z);
SIDE_FIELD(level, LOD);
SIDE_FIELD(memory_type, MemoryType);
SIDE_FIELD(host, Host);
SIDE_FIELD(address, Device);
SIDE_FIELD(array, Array);
SIDE_FIELD(pitch, Pitch);
SIDE_FIELD(height, Height);
COPY_FIELD(width_bytes, WidthInBytes);
COPY_FIELD(height, Height);
COPY_FIELD(depth, Depth);

SAME_FIELD(ResourceDescriptor, type, CUDA_RESOURCE_DESC, resType);
SAME_FIELD(ResourceDescriptor, array, CUDA_RESOURCE_DESC, res.array.hArray);
SAME_FIELD(ResourceDescriptor, linear.address, CUDA_RESOURCE_DESC, res.linear.devPtr);
SAME_FIELD(ResourceDescriptor, linear.format, CUDA_RESOURCE_DESC, res.linear.format);
SAME_FIELD(ResourceDescriptor, linear.channels, CUDA_RESOURCE_DESC, res.linear.numChannels);
SAME_FIELD(ResourceDescriptor, linear.width, CUDA_RESOURCE_DESC, res.linear.sizeInBytes);
SAME_FIELD(ResourceDescriptor, linear.width, CUDA_RESOURCE_DESC, res.pitch2D.width);
SAME_FIELD(ResourceDescriptor, linear.height, CUDA_RESOURCE_DESC, res.pitch2D.height);
SAME_FIELD(ResourceDescriptor, linear.row_bytes, CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes);
SAME_FIELD(ResourceDescriptor, flags, CUDA_RESOURCE_DESC, flags);

SAME_FIELD(Location, type, CUmemLocation, type);
SAME_FIELD(Location, ordinal, CUmemLocation, id);

SAME_FIELD(TextureDescriptor, address_modes, CUDA_TEXTURE_DESC, addressMode);
SAME_FIELD(TextureDescriptor, filter_mode, CUDA_TEXTURE_DESC, filterMode);
SAME_FIELD(TextureDescriptor, flags, CUDA_TEXTURE_DESC, flags);
SAME_FIELD(TextureDescriptor, border, CUDA_TEXTURE_DESC, borderColor);

static_assert(sizeof(kerna::cuda::LaunchConfig) == sizeof(CUlaunchConfig));
static_assert(offsetof(kerna::cuda::LaunchConfig, block) == offsetof(CUlaunchConfig, blockDimX));
SAME_FIELD(LaunchConfig, shared_bytes, CUlaunchConfig, sharedMemBytes);
SAME_FIELD(LaunchConfig, stream, CUlaunchConfig, hStream);
SAME_FIELD(LaunchConfig, attribute_count, CUlaunchConfig, numAttrs);

static_assert(sizeof(kerna::cuda::LaunchAttribute) == sizeof(CUlaunchAttribute));
SAME_FIELD(LaunchAttribute, value, CUlaunchAttribute, value);

static_assert(alignof(kerna::cuda::TensorMap) >= alignof(CUtensorMap));
static_assert(CU_TENSOR_MAP_INTERLEAVE_32B == CU_TENSOR_MAP_INTERLEAVE_16B + 1 &&
              CU_TENSOR_MAP_SWIZZLE_128B == CU_TENSOR_MAP_SWIZZLE_32B + 2 &&
              CU_TENSOR_MAP_L2_PROMOTION_L2_256B == CU_TENSOR_MAP_L2_PROMOTION_L2_64B + 2 &&
              CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH ==
                  CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + 2);

static_assert(sizeof(kerna::cuda::KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS));
static_assert(offsetof(kerna::cuda::KernelNode, grid) ==
              offsetof(CUDA_KERNEL_NODE_PARAMS, gridDimX));
static_assert(offsetof(kerna::cuda::KernelNode, block) ==
              offsetof(CUDA_KERNEL_NODE_PARAMS, blockDimX));
SAME_FIELD(KernelNode, shared_bytes, CUDA_KERNEL_NODE_PARAMS, sharedMemBytes);
SAME_FIELD(KernelNode, arguments, CUDA_KERNEL_NODE_PARAMS, kernelParams);
SAME_FIELD(Edge, from_port, CUgraphEdgeData, from_port);
SAME_FIELD(Edge, type, CUgraphEdgeData, type);

// NOLINTEND(bugprone-sizeof-expression)
