#include "compile/cuda/nvrtc_quirks.hpp"

#include <algorithm>

#include "compile/source/text_encoding.hpp"
#include "compile/source/tokens.hpp"
#include "os/file.hpp"
#include "os/library.hpp"
#include "support/text.hpp"

namespace kerna::compile::nvrtc_quirks {
namespace {

constexpr std::string_view unannotated_function = "host functions are not allowed";

bool says(std::string_view log, std::string_view words) { return log.find(words) != log.npos; }

std::string_view after_line(std::string_view lines) {
  const size_t end = lines.find('\n');
  return end == lines.npos ? "" : lines.substr(end + 1);
}

// A diagnostic's message is followed by the line of source, and by a caret under one of its bytes.
// Gives that byte, or 0.
char marked_character(std::string_view diagnostic) {
  const std::string_view source = after_line(diagnostic);
  const std::string_view marker = after_line(source);
  const size_t column = marker.find_first_not_of(" \t");
  return column != marker.npos && marker[column] == '^' ? source[column] : '\0';
}

// Whether the program can do without textures and the runtime API, whose declarations take NVRTC
// longer to read than a small kernel takes to compile.
bool is_self_contained(const CudaRequest& request) {
  if (request.includes.has_any || !request.includes.are_complete) return false;
  Tokenizer tokenizer(request.program.text);
  for (Token token = tokenizer.next(); !token.text.empty(); token = tokenizer.next()) {
    for (const std::string_view prefix : {"tex", "surf", "cuda", "CU", "__CUDART", "##"}) {
      if (token.text.starts_with(prefix)) return false;
    }
  }
  return true;
}

}  // namespace

void load_builtins(const std::string& nvrtc_path, Version version) {
  const std::string builtins = text("{}/libnvrtc-builtins.so.{}.{}", parent_folder(nvrtc_path),
                                    version.first, version.second);
  if (file_status(builtins)) Library({builtins}, "NVRTC's built-in headers", "Reinstall NVRTC.");
}

std::optional<std::string> cleaned(const std::string& header) {
  std::string readable = header;
  replace_all(readable, "\r\n", "\n");
  std::string clean = header;
  normalize_text(clean);
  if (clean == readable || clean.find('\0') != std::string::npos) return std::nullopt;
  return clean;
}

void add_options(std::vector<std::string>& options, Version version, const CudaRequest& request,
                 bool needs_implicit_headers) {
  if (version >= Version{12, 4} && !needs_implicit_headers && is_self_contained(request)) {
    options.emplace_back("--minimal");
  }
  // nvcc takes __int128 unasked.
  const bool has_int128 = std::ranges::any_of(
      options, [](const std::string& option) { return option.ends_with("-device-int128"); });
  if (version >= Version{11, 5} && !has_int128) options.emplace_back("--device-int128");
  if (version < Version{12, 9}) return;
  options.emplace_back("--no-cache");  // Its cache would only repeat ours.
  if (!request.wants_code) options.emplace_back("-fdevice-syntax-only");
}

bool has_host_code(std::string_view log) {
  // A kernel with a misspelt type is taken for a host variable too.
  return says(log, unannotated_function) || says(log, "__host__ function is not allowed") ||
         (says(log, "host variables are not allowed") && !says(log, "does not apply here"));
}

bool lacks_header(std::string_view log) {
  return says(log, "open source file") && says(log, "catastrophic error");
}

// The diagnostic for a function points at its name, and that for a lambda at its parameters.
bool refuses_lambda(std::string_view log) {
  for (size_t at = log.find(unannotated_function); at != log.npos;
       at = log.find(unannotated_function, at + 1)) {
    const char marked = marked_character(log.substr(at));
    if (marked == '(' || marked == '<') return true;
  }
  return false;
}

}  // namespace kerna::compile::nvrtc_quirks
