// Which bytes of a CPU's arrays nothing has written yet, for the kernels that look for such reads.
//
// Copies, fills and other kernels are noted when they are enqueued, and a launch that looks takes a
// snapshot when it is. So it sees the work before it and none after, however far the host is ahead.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/backend.hpp"

namespace kerna::opencl {

// It starts on a page.
class UnwrittenArray {
 public:
  static constexpr uint64_t page_bytes = 4096;
  using Bits = std::array<uint32_t, page_bytes / 32>;  // one for each byte of a page

  explicit UnwrittenArray(const backend::Span& all) : span(all) {}

  // Set the bits of the bytes that have been written, in the page at that address; and the reverse.
  void read_page(uint64_t start, Bits& written) const;
  void write_page(uint64_t start, const Bits& written) const;

  backend::Span span;

 private:
  friend class UnwrittenMemory;

  // What the kernels that look have written. All snapshots share it.
  struct Pages {
    std::mutex mutex;
    std::map<uint64_t, Bits> bits;
  };

  std::vector<backend::Span> written_;
  std::shared_ptr<Pages> pages_;  // made for the first snapshot
  bool is_exposed_ = false;
};

// Memory that it does not list counts as written.
class UnwrittenMemory {
 public:
  // Each array is named by its address.
  void add(const backend::Span& array);
  void remove(uint64_t array);
  // Its address has left Kerna.
  void expose(uint64_t array);
  void remove_exposed();

  void note_write(const backend::Span& span);
  // For work that may write any part of the array that has this address.
  void note_any_write(uint64_t address);

  // In rising order.
  std::vector<UnwrittenArray> snapshot(bool has_exposed);

 private:
  using Arrays = std::map<uint64_t, UnwrittenArray>;

  Arrays::iterator find(uint64_t address);

  std::mutex mutex_;
  Arrays arrays_;
};

}  // namespace kerna::opencl
