// Device code. CMake embeds each .cl, .cu, .h and .ptx file under src in the library.
#pragma once

#include <span>
#include <string_view>

namespace kerna {

struct EmbeddedFile {
  std::string_view path;  // from src
  std::string_view content;
};

std::span<const EmbeddedFile> embedded_files();

// The content of one of them.
std::string_view embedded_file(std::string_view path);

}  // namespace kerna
