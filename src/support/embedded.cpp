#include "support/embedded.hpp"

#include "support/error.hpp"

namespace kerna {

std::string_view embedded_file(std::string_view path) {
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path == path) return file.content;
  }
  fail(KERNA_ERROR_INTERNAL, "the library was built without {}.", path);
}

}  // namespace kerna
