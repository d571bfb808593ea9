// Large copies between a device and ordinary host memory. The driver stages these through pinned
// memory on one thread, and that thread's memcpy is the limit. Here several threads do it at once,
// each filling one pinned chunk while the device drains its other.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "core/backend.hpp"

namespace kerna {

enum class Direction { up, down };

class Stager {
 public:
  explicit Stager(backend::Context& native);

  // Whether a copy would be faster here than by the driver.
  bool is_worthwhile(Direction direction, const std::byte* host, uint64_t bytes) const;

  // Returns when done. The device memory must be ready. False if no memory could be pinned.
  bool copy(Direction direction, backend::Place device, std::byte* host, uint64_t bytes);

  uint64_t pinned_bytes() const { return pinned_bytes_; }

 private:
  struct Chunk {
    std::unique_ptr<backend::Memory> pinned;
    std::unique_ptr<backend::Queue> queue;
  };
  using Lane = std::array<Chunk, 2>;
  class Job;

  bool prepare(Lane& lane);
  void serve(Lane& lane);

  backend::Context& native_;
  std::atomic<uint64_t> pinned_bytes_ = 0;

  std::mutex one_copy_;
  std::vector<Lane> lanes_;  // The first is the calling thread's.
  size_t workers_ = 0;

  std::mutex mutex_;
  std::condition_variable work_offered_;
  std::condition_variable work_ended_;
  Job* job_ = nullptr;
  size_t vacancies_ = 0;
  size_t busy_workers_ = 0;
};

}  // namespace kerna
