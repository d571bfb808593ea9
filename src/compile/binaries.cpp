#include "compile/binaries.hpp"

#include <elf.h>

#include <cstring>

#include "support/error.hpp"

namespace kerna::compile {
namespace {

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t content_bytes;
};

struct FatbinEntry {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t content_bytes;
};

class BinaryReader {
 public:
  explicit BinaryReader(const Source& source) : source_(source) {}

  void require(uint64_t offset, uint64_t bytes) const {
    const uint64_t size = source_.bytes.size();
    if (offset > size || bytes > size - offset) {
      refuse(text("its headers describe {} at offset {}, but it has only {}",
                  counted(bytes, "byte"), offset, counted(size, "byte")));
    }
  }

  template <class Header>
  Header read(uint64_t offset) const {
    require(offset, sizeof(Header));
    Header header{};
    std::memcpy(&header, source_.bytes.data() + offset, sizeof header);
    return header;
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    fail(KERNA_ERROR_COMPILE, "{} is a truncated or damaged {}: {}. Build or copy it again.",
         source_.name, format_name(source_.format), reason);
  }

 private:
  const Source& source_;
};

void check_cubin(const Source& source) {
  const BinaryReader reader(source);
  const auto header = reader.read<Elf64_Ehdr>(0);
  if (header.e_machine != EM_CUDA || header.e_ident[EI_CLASS] != ELFCLASS64) {
    fail(KERNA_ERROR_COMPILE,
         "{} is a binary program, library or object file, but not a 64-bit cubin. Make one with "
         "nvcc -cubin.",
         source.name);
  }
  if (header.e_shentsize != sizeof(Elf64_Shdr)) reader.refuse("it has no table of sections");
  reader.require(header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize);
  // A count too large for the header stands in the first section.
  const uint64_t sections =
      header.e_shnum != 0 ? header.e_shnum : reader.read<Elf64_Shdr>(header.e_shoff).sh_size;
  for (uint64_t i = 0; i < sections; ++i) {
    const auto section = reader.read<Elf64_Shdr>(header.e_shoff + i * sizeof(Elf64_Shdr));
    // Some of NVIDIA's own types of section take no room in the file either.
    if (section.sh_type != SHT_NULL && section.sh_type != SHT_NOBITS && section.sh_type < SHT_NUM) {
      reader.require(section.sh_offset, section.sh_size);
    }
  }
}

void check_fatbin(const Source& source) {
  const BinaryReader reader(source);
  const auto header = reader.read<FatbinHeader>(0);
  reader.require(header.header_bytes, header.content_bytes);
  const uint64_t end = header.header_bytes + header.content_bytes;
  for (uint64_t offset = header.header_bytes; offset < end;) {
    const auto entry = reader.read<FatbinEntry>(offset);
    if (entry.header_bytes < sizeof entry) reader.refuse("one of its parts has no header");
    reader.require(offset + entry.header_bytes, entry.content_bytes);
    offset += entry.header_bytes + entry.content_bytes;
  }
}

}  // namespace

kerna_format binary_format(std::string_view bytes) {
  if (bytes.starts_with(ELFMAG)) return KERNA_FORMAT_CUBIN;
  return bytes.starts_with("\x50\xED\x55\xBA") ? KERNA_FORMAT_FATBIN : KERNA_FORMAT_AUTO;
}

void check_binary(const Source& source) {
  if (source.format == KERNA_FORMAT_CUBIN) {
    check_cubin(source);
  } else {
    check_fatbin(source);
  }
}

}  // namespace kerna::compile
