// The two ends of a copy.
#pragma once

#include "memory.hpp"
#include "work.hpp"

namespace kerna::cudart {

// A box of bytes in linear memory: slices, rows, and bytes of a row.
struct Side {
  std::shared_ptr<Bytes> view;  // null for the host's ordinary memory
  uint8_t* start;
  std::array<int64_t, 3> strides;
  bool is_misnamed = false;  // It is device memory, which the direction has on the host.
};

enum class End { source, destination };

// Checks it against the copy's direction and the bounds of its allocation. `extent` is in bytes.
Side locate(End end, const cudaPitchedPtr& memory, const cudaPos& corner, const cudaExtent& extent,
            cudaMemcpyKind kind);

// The body of cudaMemcpy and its kin: `describe` runs inside the call. With no stream, it waits as
// those do that are not Async.
cudaError_t copy(const std::function<cudaMemcpy3DParms()>& describe,
                 std::optional<cudaStream_t> stream = {}, const char* name = __builtin_FUNCTION());

}  // namespace kerna::cudart
