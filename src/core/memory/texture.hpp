// A texture: an image that kernels sample, and may write. It copies an array, or views one.
#pragma once

#include <optional>

#include "core/memory/array.hpp"
#include "support/dtype.hpp"

namespace kerna {

class Texture {
 public:
  Texture(const Array& source, const kerna_texture_options& options);

  void fill(const Array& source, Stream* stream) const;
  void read(const Array& destination, Stream* stream) const;

  Device& device() const { return context_->device(); }
  kerna_dtype dtype() const { return layout_.element.dtype; }
  uint32_t ndim() const { return shape_.ndim; }
  bool gives_integers() const { return is_integer(dtype()) && !shape_.as_fractions; }
  bool is_writable() const { return shape_.storage == KERNA_STORAGE_WRITABLE; }
  // The array that holds its texels, or null. A kernel that samples it reads that too.
  const Array* viewed() const { return viewed_ ? &*viewed_ : nullptr; }
  const backend::Texture& native() const { return *storage_->native; }
  Access access(bool writes) const { return {storage_.get(), all_bytes, writes, &stamps_[writes]}; }

 private:
  struct Storage : Resource {
    std::unique_ptr<backend::Texture> native;
  };

  void check_match(const Array& array, const char* action, const char* direction) const;
  bool is_as_stored(const Array& array) const;
  // New memory in the form that the driver stores, and a view of it with the texture's own shape.
  std::pair<Array, Array> staging(const Array& beside, Stream& stream) const;

  const std::shared_ptr<Context> context_;
  const Layout layout_;  // of the arrays that fill it, in row-major order
  backend::TextureShape shape_;
  std::optional<Array> viewed_;
  std::shared_ptr<Storage> storage_;
  std::array<Stamp, 2> stamps_;  // for reads and for writes
};

}  // namespace kerna
