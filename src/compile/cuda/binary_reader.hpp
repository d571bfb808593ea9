// Reads the bytes of a cubin or fatbin, or some of them, and never past their end.
#pragma once

#include <cstring>

#include "compile/compile.hpp"
#include "support/error.hpp"

namespace kerna::compile {

class BinaryReader {
 public:
  explicit BinaryReader(const Source& source) : source_(source), bytes_(source.bytes) {}

  std::string_view bytes() const { return bytes_; }

  BinaryReader part(uint64_t offset, uint64_t bytes) const {
    const uint64_t size = bytes_.size();
    if (offset > size || bytes > size - offset) {
      refuse(text("its headers describe {} at offset {}, but it has only {}",
                  counted(bytes, "byte"), offset, counted(size, "byte")));
    }
    BinaryReader inner = *this;
    inner.bytes_ = bytes_.substr(offset, bytes);
    return inner;
  }

  template <class Header>
  Header read(uint64_t offset) const {
    Header header{};
    std::memcpy(&header, part(offset, sizeof header).bytes_.data(), sizeof header);
    return header;
  }

  std::string_view string_at(uint64_t offset) const {
    const size_t end = bytes_.find('\0', offset);
    if (end == std::string_view::npos) refuse("one of its names has no end");
    return bytes_.substr(offset, end - offset);
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail(KERNA_ERROR_COMPILE, "{} is a truncated or damaged {}: {}. Build or copy it again.",
         source_.name, source_.format == KERNA_FORMAT_FATBIN ? "fatbin" : "cubin", reason);
  }

  const Source& source() const { return source_; }

 private:
  const Source& source_;
  std::string_view bytes_;
};

}  // namespace kerna::compile
