// The built-in kernel that copies or fills strided views, which drivers cannot do.
#pragma once

#include <memory>

#include "core/backend.hpp"
#include "core/copy/strided_copy.hpp"

namespace kerna {

class Array;
class Device;
class Stream;

class CopyKernel {
 public:
  explicit CopyKernel(Device& device);

  // The arrays have elements, and do not overlap.
  void copy(const Array& to, const Array& from, Stream& stream) const;
  // The array's elements are aligned numbers of 1, 2, 4 or 8 bytes.
  void fill(const Array& to, uint64_t value, Stream& stream) const;

 private:
  struct Plan;

  void launch(const Plan& plan, const Array& to, const Array& from, Stream& stream) const;

  std::unique_ptr<backend::Program> program_;
  std::unique_ptr<backend::Kernel> kernel_;
};

}  // namespace kerna
