// A file in memory that this user's other processes can open, map and hold.
//
// It has no path, so a crash leaves nothing behind: others reach it through its maker's descriptor.
// Each holds a lock on it, which the system drops if that process dies. So the maker can tell
// whether anyone still holds it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

namespace kerna {

class SharedFile {
 public:
  struct Name {
    auto operator<=>(const Name&) const = default;

    std::array<uint64_t, 2> random;  // Descriptors and process numbers are used again.
    int32_t process;
    int32_t descriptor;
  };

  static std::unique_ptr<SharedFile> create();
  // Null if its maker has ended it, or has itself ended.
  static std::unique_ptr<SharedFile> open(const Name& name);

  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  const Name& name() const { return name_; }

  // For its maker. False if another process holds it; otherwise none ever will.
  bool try_to_end() const noexcept;

  // These replace the pages that hold the bytes, which start on one. The first keeps their content.
  void take_over(void* start, uint64_t bytes) const;
  void map_at(void* start, uint64_t bytes) const;
  // Undoes either, and leaves zeros.
  static void unmap(void* start, uint64_t bytes) noexcept;

 private:
  SharedFile(const Name& name, int descriptor) : name_(name), descriptor_(descriptor) {}

  const Name name_;
  const int descriptor_;
};

}  // namespace kerna
