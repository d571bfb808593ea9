#include "emulator/program_source.hpp"

#include "support/embedded.hpp"

namespace kerna::opencl {
namespace {

// The driver cannot open these files, so each line that includes one is replaced with its text.
void append_file(std::string& source, std::string_view path, const ptx::GeneratedCode& code) {
  const EmbeddedFile generated[] = {
      {"generated/constants.h", code.constants},  {"generated/sites.h", code.sites},
      {"generated/points.h", code.points},        {"generated/matrices.h", code.matrices},
      {"generated/functions.cl", code.functions}, {"generated/regions.cl", code.regions}};
  for (const EmbeddedFile& file : generated) {
    if (file.path != path) continue;
    source += file.content;
    return;
  }
  constexpr std::string_view directive = "#include \"";
  std::string_view rest = embedded_file(path);
  for (size_t at = 0; (at = rest.find(directive)) != std::string_view::npos;) {
    source += rest.substr(0, at);
    rest.remove_prefix(at + directive.size());
    const size_t end = rest.find('"');
    append_file(source, rest.substr(0, end), code);
    rest.remove_prefix(end + 1);
  }
  source += rest;
}

}  // namespace

std::string program_source(const ptx::GeneratedCode& code, ptx::Form form) {
  std::string source;
  append_file(source,
              form == ptx::Form::block ? "emulator/runtime/block_kernel.cl"
                                       : "emulator/runtime/thread_kernel.cl",
              code);
  return source;
}

}  // namespace kerna::opencl
