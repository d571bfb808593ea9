#include "json.hpp"

#include <algorithm>
#include <bit>

namespace kerna::cli {
namespace {

bool is_one_character(const std::string& bytes) {
  return Json(bytes).dump(-1, ' ', false, Json::error_handler_t::ignore) == '"' + bytes + '"';
}

// The library's own repair would give one U+FFFD for several bytes of a character that is cut
// short.
void replace_stray_bytes(Json& value) {
  if (value.is_structured()) {
    for (Json& item : value) replace_stray_bytes(item);
  }
  if (!value.is_string()) return;
  std::string mended;
  for (std::string_view rest = value.get_ref<const std::string&>(); !rest.empty();) {
    const auto length = static_cast<size_t>(std::countl_one(static_cast<unsigned char>(rest[0])));
    const std::string character(rest.substr(0, std::max<size_t>(length, 1)));
    const bool is_valid = length == 0 || is_one_character(character);
    mended += is_valid ? character : "\uFFFD";
    rest.remove_prefix(is_valid ? character.size() : 1);
  }
  value = mended;
}

}  // namespace

std::string document(Json value) {
  replace_stray_bytes(value);
  return value.dump(2) + "\n";
}

}  // namespace kerna::cli
