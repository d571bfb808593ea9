// A fatbin bundles one program's PTX, cubins and LTO-IR for several GPUs, each perhaps compressed.
#pragma once

#include <string_view>
#include <vector>

#include "compile/compile.hpp"
#include "vendor/compression.hpp"

namespace kerna::compile {

struct FatbinPart {
  kerna_format format;  // KERNA_FORMAT_AUTO for a kind that Kerna does not know
  int architecture;     // 90 for sm_90
  char suffix;          // 'a' or 'f', as in sm_90a; or 0
  Compression compression;
  std::string_view stored;  // in the fatbin's own bytes
  uint64_t bytes;           // once it is decompressed
};

// Fails unless all that the headers describe lies within the fatbin.
std::vector<FatbinPart> fatbin_parts(const Source& fatbin);

// The newest part of that format which a GPU runs, or null.
const FatbinPart* best_part(const std::vector<FatbinPart>& parts, kerna_format format,
                            int architecture);

// The best PTX, or else the oldest: a newer GPU's seldom uses what is new. Null if there is none.
const FatbinPart* nearest_ptx(const std::vector<FatbinPart>& parts, int architecture);

// Fails for a part that comes to more than max_source_bytes.
Source unpack(const Source& fatbin, const FatbinPart& part);

// What to translate or link: PTX if it has some for the target, and else what a GPU's linker takes.
Source code_in(const Source& fatbin, const CudaTarget& target);

}  // namespace kerna::compile
