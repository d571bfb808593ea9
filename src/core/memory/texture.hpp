// A texture: texels, and a way to sample them. The texels are an array that it views, or an image
// of the driver's, which several textures may share.
#pragma once

#include <optional>

#include "core/memory/array.hpp"
#include "support/dtype.hpp"

namespace kerna {

class Texture {
 public:
  Texture(const Array& source, const kerna_texture_options& options);
  // With texels that are not set.
  Texture(std::shared_ptr<Context> context, const Layout& layout,
          const kerna_texture_options& options);
  // Over the texels of another.
  Texture(const Texture& other, const kerna_texture_options& options);

  // With an `origin`, the array is a box of the texels that starts there; otherwise all of them.
  void fill(const Array& source, const int64_t* origin, Stream* stream) const;
  void read(const Array& destination, const int64_t* origin, Stream* stream) const;

  Device& device() const { return context_->device(); }
  kerna_dtype dtype() const { return layout_.element.dtype; }
  const backend::TexelShape& shape() const { return shape_; }
  bool gives_integers() const { return is_integer(dtype()) && !as_fractions_; }
  bool is_writable() const { return shape_.storage == KERNA_STORAGE_WRITABLE; }
  bool is_view() const { return viewed_.has_value(); }
  const backend::Texture& native() const { return *sampler_->native; }
  kerna_native_texture expose() const;

  // A kernel that takes it makes both of these.
  Access sampler_access() const { return {sampler_.get(), all_bytes, false, &stamps_[2]}; }
  Access texel_access(bool writes) const {
    if (viewed_) return viewed_->access(false);
    return {storage_.get(), all_bytes, writes, &stamps_[writes]};
  }

 private:
  struct Storage : Resource {
    std::shared_ptr<backend::Texels> native;
  };
  struct Sampler : Resource {
    std::unique_ptr<backend::Texture> native;
  };

  Texture(std::shared_ptr<Context> context, const Layout& layout, const Array* source,
          const kerna_texture_options& options);

  void make_storage();
  void make_sampler(const backend::Sampling& sampling);
  backend::Box box_of(const Array& array, const int64_t* origin, const char* action,
                      const char* direction) const;
  Array viewed_part(const Array& array, const int64_t* origin) const;
  bool is_as_stored(const Array& array) const;
  // New memory in the form that the driver stores, and a view of it with the array's own shape.
  std::pair<Array, Array> staging(const Array& array, Stream& stream) const;

  const std::shared_ptr<Context> context_;
  const Layout layout_;  // of the arrays that fill it, in row-major order
  backend::TexelShape shape_;
  const bool as_fractions_;
  std::optional<Array> viewed_;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Sampler> sampler_;
  std::array<Stamp, 3> stamps_;  // for reads and writes of the texels, and for the sampler
};

}  // namespace kerna
