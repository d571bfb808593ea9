#include "compile/cuda/fatbin.hpp"

#include <algorithm>
#include <cstddef>
#include <set>
#include <tuple>

#include "compile/cuda/binary_reader.hpp"

namespace kerna::compile {
namespace {

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t content_bytes;
};

struct PartHeader {
  static constexpr uint16_t ptx = 1, cubin = 2, lto_ir = 8;
  static constexpr uint64_t lz4 = 0x2000, zstd = 0x8000, one_gpu = 0x100000, one_family = 0x200000;

  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t content_bytes;  // with padding
  uint32_t compressed_bytes;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint64_t name;
  uint64_t flags;
  uint64_t reserved;
  uint64_t decompressed_bytes;
};

// Fields that a short header lacks are 0.
PartHeader part_header(const BinaryReader& fatbin, uint64_t offset) {
  const auto bytes = fatbin.read<uint32_t>(offset + offsetof(PartHeader, header_bytes));
  if (bytes < offsetof(PartHeader, compressed_bytes)) {
    fatbin.refuse("one of its parts has no header");
  }
  PartHeader header{};
  std::memcpy(&header, fatbin.part(offset, bytes).bytes().data(),
              std::min<size_t>(bytes, sizeof header));
  return header;
}

FatbinPart part_of(const PartHeader& header, const BinaryReader& content) {
  const auto has = [&](uint64_t flag) { return (header.flags & flag) != 0; };
  FatbinPart part{.format = KERNA_FORMAT_AUTO,
                  .architecture = static_cast<int>(header.architecture & 0xFFFF),
                  .stored = content.bytes(),
                  .bytes = header.content_bytes};
  if (header.kind == PartHeader::ptx) part.format = KERNA_FORMAT_PTX;
  if (header.kind == PartHeader::cubin) part.format = KERNA_FORMAT_CUBIN;
  if (header.kind == PartHeader::lto_ir) part.format = KERNA_FORMAT_LTOIR;
  if (has(PartHeader::one_family)) part.suffix = 'f';
  if (has(PartHeader::one_gpu)) part.suffix = 'a';
  if (has(PartHeader::lz4 | PartHeader::zstd)) {
    part.compression = has(PartHeader::zstd) ? Compression::zstd : Compression::lz4;
    part.stored = content.part(0, header.compressed_bytes).bytes();
    part.bytes = header.decompressed_bytes;
  }
  return part;
}

bool runs_on(const FatbinPart& part, int architecture) {
  if (part.suffix == 'a') return part.architecture == architecture;
  const bool needs_family = part.suffix == 'f' || part.format == KERNA_FORMAT_CUBIN;
  return part.architecture <= architecture &&
         (!needs_family || part.architecture / 10 == architecture / 10);
}

// "compute_80, sm_90a", as nvcc's options name them.
std::string contents_of(const std::vector<FatbinPart>& parts) {
  std::set<std::string> names;
  for (const FatbinPart& part : parts) {
    const char* kind = part.format == KERNA_FORMAT_PTX     ? "compute"
                       : part.format == KERNA_FORMAT_LTOIR ? "lto"
                                                           : "sm";
    names.insert(text("{}_{}{}", kind, part.architecture,
                      std::string(part.suffix != 0 ? 1 : 0, part.suffix)));
  }
  return names.empty() ? "nothing" : "only " + join(names);
}

}  // namespace

std::vector<FatbinPart> fatbin_parts(const Source& fatbin) {
  const BinaryReader file(fatbin);
  const auto whole = file.read<FatbinHeader>(0);
  const BinaryReader body = file.part(whole.header_bytes, whole.content_bytes);
  std::vector<FatbinPart> parts;
  for (uint64_t offset = 0; offset < whole.content_bytes;) {
    const PartHeader header = part_header(body, offset);
    parts.push_back(part_of(header, body.part(offset + header.header_bytes, header.content_bytes)));
    offset += header.header_bytes + header.content_bytes;
  }
  return parts;
}

const FatbinPart* best_part(const std::vector<FatbinPart>& parts, kerna_format format,
                            int architecture) {
  const auto rank = [](const FatbinPart& part) {
    return std::tuple(part.architecture, part.suffix == 'a', part.suffix == 'f');
  };
  const FatbinPart* best = nullptr;
  for (const FatbinPart& part : parts) {
    if (part.format != format || !runs_on(part, architecture)) continue;
    if (!best || rank(part) > rank(*best)) best = &part;
  }
  return best;
}

const FatbinPart* nearest_ptx(const std::vector<FatbinPart>& parts, int architecture) {
  if (const FatbinPart* best = best_part(parts, KERNA_FORMAT_PTX, architecture)) return best;
  const FatbinPart* oldest = nullptr;
  for (const FatbinPart& part : parts) {
    if (part.format != KERNA_FORMAT_PTX) continue;
    if (!oldest ||
        std::tie(part.architecture, part.suffix) < std::tie(oldest->architecture, oldest->suffix)) {
      oldest = &part;
    }
  }
  return oldest;
}

Source unpack(const Source& fatbin, const FatbinPart& part) {
  const bool is_ptx = part.format == KERNA_FORMAT_PTX;
  Source code{.name = text("the {} in {}", is_ptx ? "PTX" : "code", fatbin.name),
              .format = part.format};
  if (part.bytes > max_source_bytes) {
    fail(KERNA_ERROR_COMPILE, "{} is too large at {} bytes once decompressed; the limit is {}.",
         code.name, part.bytes, byte_count(max_source_bytes));
  }
  if (part.compression == Compression::none) {
    code.bytes = part.stored;
  } else {
    code.bytes.resize(part.bytes);
    if (!decompress(part.compression, part.stored, code.bytes)) {
      BinaryReader(fatbin).refuse("one of its parts does not decompress");
    }
  }
  if (is_ptx) code.bytes.resize(std::min(code.bytes.find('\0'), code.bytes.size()));
  return code;
}

Source code_in(const Source& fatbin, const CudaTarget& target) {
  const std::vector<FatbinPart> parts = fatbin_parts(fatbin);
  if (target.wants_ptx) {
    if (const FatbinPart* ptx = nearest_ptx(parts, target.architecture))
      return unpack(fatbin, *ptx);
    fail(KERNA_ERROR_UNSUPPORTED,
         "cannot load {0}: it is a fatbin with no PTX, and holds {1}, which needs an NVIDIA GPU. "
         "Have nvcc keep PTX, as with -gencode arch=compute_{2},code=compute_{2}.",
         fatbin.name, contents_of(parts), target.architecture);
  }
  for (const kerna_format format : {KERNA_FORMAT_PTX, KERNA_FORMAT_CUBIN, KERNA_FORMAT_LTOIR}) {
    const FatbinPart* part = best_part(parts, format, target.architecture);
    if (part) return unpack(fatbin, *part);
  }
  fail(KERNA_ERROR_COMPILE, "cannot link {}: it holds {}, and this GPU needs code for sm_{}.",
       fatbin.name, contents_of(parts), target.architecture);
}

}  // namespace kerna::compile
