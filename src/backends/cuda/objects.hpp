// What the parts of the CUDA back end know of one another.
#pragma once

#include <memory>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/quirks.hpp"
#include "core/backend.hpp"
#include "support/lazy.hpp"

namespace kerna::cuda {

class Cublas;
struct Cufft;
struct TexelKernel;

// What all of a device's objects share. It lasts as long as the process.
struct Gpu {
  ContextHandle context;
  int ordinal;
  compile::CudaTarget target;
  uint64_t max_shared_bytes;
  uint64_t features;
  uint32_t compute_units;
  Quirks quirks;
  Lazy<Cublas> cublas;
  Lazy<Cufft> cufft;
  std::array<Lazy<TexelKernel>, 5> texel_kernels;  // for texels of 1, 2, 4, 8 and 16 bytes
};

// Memory that Kerna does not own.
struct Memory : backend::Memory {
  Memory(Address start, uint64_t size) {
    address = start;
    bytes = size;
    max_fill_bytes = 4;
  }

  std::shared_ptr<void> registration;  // if Kerna has page-locked it
};

// Whether the driver has allocated or registered the memory there. Needs a context to be current.
bool is_known(Address address);

inline Address address_of(const backend::Place& place) {
  return place.memory->address + place.offset;
}

class Kernel : public backend::Kernel {
 public:
  Kernel(const Gpu& gpu, FunctionHandle function, const ptx::LaunchNeeds& needs);

  uint32_t occupancy(uint64_t block_threads, uint64_t shared_bytes) const override;
  backend::Capacity capacity(uint64_t block_threads, uint64_t shared_bytes,
                             const backend::Dim3& cluster) const override;
  FunctionHandle handle() const { return handle_; }

 private:
  const ContextHandle context_;
  const FunctionHandle handle_;
  const uint32_t compute_units_;
};

class Texels : public backend::Texels {
 public:
  Texels(Gpu& gpu, const backend::TexelShape& shape);

  std::unique_ptr<backend::Texture> sample(const backend::Sampling& sampling) const override;
  // These need the context to be current.
  void fill(const backend::Box& box, Address from, StreamHandle stream) const;
  void read(const backend::Box& box, Address to, StreamHandle stream) const;

 private:
  ResourceDescriptor create_array();
  Copy3D copy_from(const backend::Box& box, Address dense) const;

  const ContextHandle context_;
  const backend::TexelShape shape_;
  Owned<ArrayHandle, &Driver::cuArrayDestroy> array_;
  ResourceDescriptor resource_{};
  // Those that are one plane are filled by a kernel, through a surface.
  Owned<unsigned long long, &Driver::cuSurfObjectDestroy> surface_;
  FunctionHandle texel_kernel_ = nullptr;
};

std::unique_ptr<backend::Context> open_context(int device, int ordinal,
                                               const kerna_device_info& info, int driver_version);

std::unique_ptr<backend::Queue> create_queue(Gpu& gpu, unsigned flags, int priority = 0);
std::unique_ptr<backend::Queue> wrap_queue(Gpu& gpu, StreamHandle stream);

std::unique_ptr<backend::Graph> capture(Gpu& gpu, size_t step_count,
                                        const backend::StepGiver& give);
bool has_chains();
std::unique_ptr<backend::Graph> make_chain(Gpu& gpu, std::span<const backend::Launch> launches,
                                           uint64_t early_starts);
// Needs the context to be current.
void keep_for_capture(StreamHandle stream, const std::function<void()>& release);

std::unique_ptr<backend::Program> load(const Gpu& gpu, const compile::Source& source,
                                       const compile::Options& options);

backend::TensorMap encode_tensor_map(const Gpu& gpu, const backend::TensorShape& shape);

// The cudaDataType of a floating-point type.
constexpr int data_type(kerna_dtype dtype) {
  switch (dtype) {
    case KERNA_FLOAT32: return 0;
    case KERNA_FLOAT64: return 1;
    case KERNA_FLOAT16: return 2;
    case KERNA_COMPLEX64: return 4;
    case KERNA_COMPLEX128: return 5;
    default: return 14;  // bfloat16
  }
}

std::unique_ptr<backend::LibraryPlan> plan_cufft(Gpu& gpu, const backend::FftShape& shape);
// Needs the context to be current.
void run_cufft(StreamHandle stream, const backend::FftCall& call);
std::unique_ptr<backend::Program> link(const Gpu& gpu, const compile::Link& link);

bool suits_cublas(const Gpu& gpu, const backend::BlasCall& call);
void open_cublas(Gpu& gpu);
// Needs the context to be current.
void run_cublas(Gpu& gpu, StreamHandle stream, const backend::BlasCall& call);

}  // namespace kerna::cuda
