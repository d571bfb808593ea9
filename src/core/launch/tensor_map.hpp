// A tensor map: an argument that stands for an array, which the kernel copies box by box.
#pragma once

#include "core/memory/array.hpp"

namespace kerna {

class TensorMap {
 public:
  TensorMap(const Array& array, const kerna_tensor_map_options& options);

  Device& device() const { return array_.device(); }
  const backend::TensorMap& encoded() const { return encoded_; }
  Access access(bool may_store) const { return array_.access(may_store && !array_.is_read_only()); }

  // The same as encoded(), for use out of Kerna's sight.
  const backend::TensorMap& native() const;

 private:
  const Array array_;
  const backend::TensorMap encoded_;
};

}  // namespace kerna
