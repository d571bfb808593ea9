// Reads a module's source, settles its format, and refuses what cannot be a module.
#include <algorithm>
#include <array>

#include "compile/compile.hpp"
#include "compile/cuda/binaries.hpp"
#include "compile/source/text_encoding.hpp"
#include "compile/source/tokens.hpp"
#include "os/file.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

kerna_format format_by_extension(const std::string& name) {
  std::string extension = name.substr(std::min(name.rfind('.'), name.size()));
  for (char& c : extension) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  for (kerna_format format = KERNA_FORMAT_PTX; format <= KERNA_FORMAT_LTOIR; ++format) {
    if (extension == format_extension(format)) return format;
  }
  return extension == ".cuh" ? KERNA_FORMAT_CUDA : KERNA_FORMAT_AUTO;
}

kerna_format format_by_text(const Source& source) {
  Tokenizer tokenizer(source.bytes);
  Token token = tokenizer.next();
  if (token == "." && Tokenizer(tokenizer).next() == "version") return KERNA_FORMAT_PTX;
  bool has_cuda = false;
  bool has_opencl = false;
  for (Token before; !token.text.empty(); before = token, token = tokenizer.next()) {
    has_cuda |= token == "__global__";
    // CUDA programs often have a function that is called kernel.
    has_opencl |= token == "__kernel" ||
                  (before == "kernel" && (token == "void" || token == "__attribute__"));
  }
  if (has_cuda != has_opencl) return has_cuda ? KERNA_FORMAT_CUDA : KERNA_FORMAT_OPENCL;
  fail(KERNA_ERROR_COMPILE,
       "cannot tell whether {} is PTX, CUDA C or OpenCL C: it has {}. State its format, or give "
       "it a name that ends in .ptx, .cu or .cl.",
       source.name,
       has_cuda ? "both __global__ and __kernel" : "no .version, __global__ or __kernel");
}

bool is_binary(kerna_format format) {
  return format == KERNA_FORMAT_CUBIN || format == KERNA_FORMAT_FATBIN ||
         format == KERNA_FORMAT_LTOIR;
}

void settle_binary(Source& source, kerna_format found) {
  if (found == KERNA_FORMAT_AUTO) {
    fail(KERNA_ERROR_COMPILE, "{} is not a {}: it does not start like one. Make one with nvcc -{}.",
         source.name, format_name(source.format), format_extension(source.format) + 1);
  }
  if (source.format != KERNA_FORMAT_AUTO && !is_binary(source.format)) {
    fail(KERNA_ERROR_COMPILE, "{} is not {}: it is binary, and starts like a {}.", source.name,
         format_name(source.format), format_name(found));
  }
  source.format = found;
  check_binary(source);
}

void settle_text(Source& source) {
  std::string& bytes = source.bytes;
  if (is_utf16(bytes)) {
    fail(KERNA_ERROR_COMPILE, "{} is UTF-16 text; save it as UTF-8.", source.name);
  }
  // C programs often count the NUL that ends a string.
  if (const size_t last = bytes.find_last_not_of('\0'); last != std::string::npos) {
    bytes.resize(last + 1);
  }
  if (const size_t nul = bytes.find('\0'); nul != std::string::npos) {
    fail(KERNA_ERROR_COMPILE,
         "{} is binary data or UTF-16, not {}: byte {} is a NUL. Text must be UTF-8.", source.name,
         source.format == KERNA_FORMAT_AUTO ? "a module" : format_name(source.format), nul);
  }
  normalize_text(bytes);
  if (bytes.find_first_not_of(" \t\n") == std::string::npos) {
    fail(KERNA_ERROR_COMPILE, "{} is empty.", source.name);
  }
  if (source.format == KERNA_FORMAT_AUTO) source.format = format_by_text(source);
}

Source settle(Source source) {
  if (source.format < KERNA_FORMAT_AUTO || source.format > KERNA_FORMAT_LTOIR) {
    fail(KERNA_ERROR_VALUE, "{} is no module format; see kerna_format_value.", source.format);
  }
  if (source.bytes.empty()) fail(KERNA_ERROR_COMPILE, "{} is empty.", source.name);
  if (source.format == KERNA_FORMAT_AUTO) source.format = format_by_extension(source.name);
  const kerna_format found = binary_format(source.bytes);
  if (is_binary(found) || is_binary(source.format)) {
    settle_binary(source, found);
  } else {
    settle_text(source);
  }
  return source;
}

}  // namespace

Source read_source(const std::string& path, kerna_format format) {
  if (path.empty()) fail(KERNA_ERROR_FILE, "cannot read a module: its path is empty.");
  return settle({valid_utf8(path), absolute_path(parent_folder(path)), format,
                 read_file(path, max_source_bytes)});
}

Source make_source(std::string_view bytes, const std::string& name, kerna_format format) {
  const std::string shown = name.empty() ? "<source>" : valid_utf8(name);
  if (bytes.size() > max_source_bytes) {
    fail(KERNA_ERROR_VALUE, "{} is too large at {} bytes; the limit is {}.", shown, bytes.size(),
         byte_count(max_source_bytes));
  }
  return settle({shown, "", format, std::string(bytes)});
}

const char* format_name(kerna_format format) {
  switch (format) {
    case KERNA_FORMAT_PTX: return "PTX";
    case KERNA_FORMAT_CUBIN: return "cubin";
    case KERNA_FORMAT_FATBIN: return "fatbin";
    case KERNA_FORMAT_CUDA: return "CUDA C";
    case KERNA_FORMAT_OPENCL: return "OpenCL C";
    case KERNA_FORMAT_LTOIR: return "LTO-IR";
    default: return "an unknown format";
  }
}

const char* format_extension(kerna_format format) {
  constexpr std::array extensions{"", ".ptx", ".cubin", ".fatbin", ".cu", ".cl", ".ltoir"};
  return extensions.at(static_cast<size_t>(format));
}

}  // namespace kerna::compile
