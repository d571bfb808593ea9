// A texture: an image that kernels sample, filled from arrays.
#pragma once

#include "core/memory/array.hpp"

namespace kerna {

class Texture {
 public:
  Texture(const Array& source, const kerna_texture_options& options);

  void fill(const Array& source, Stream* stream) const;

  Device& device() const { return context_->device(); }
  kerna_dtype dtype() const { return layout_.element.dtype; }
  uint32_t ndim() const { return ndim_; }
  const backend::Texture& native() const { return *storage_->native; }
  Access access(bool writes) const { return {storage_.get(), all_bytes, writes, &stamps_[writes]}; }

 private:
  struct Storage : Resource {
    std::unique_ptr<backend::Texture> native;
  };

  Array as_stored(const Array& source, Stream& stream) const;

  const std::shared_ptr<Context> context_;
  const Layout layout_;  // of the arrays that fill it, in row-major order
  uint32_t ndim_;
  uint32_t stored_channels_;
  bool is_padded_;
  std::shared_ptr<Storage> storage_;
  std::array<Stamp, 2> stamps_;  // for reads and for writes
};

}  // namespace kerna
