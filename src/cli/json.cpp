#include "json.hpp"

#include <array>
#include <cstdio>
#include <locale>

namespace kerna::cli {
namespace {

// Of the character at the start; 0 if it is not UTF-8.
size_t character_length(std::string_view bytes) {
  static const auto& utf8 =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* start = reinterpret_cast<const char8_t*>(bytes.data());
  const char8_t* end = start;
  std::mbstate_t state{};
  char32_t character = 0;
  char32_t* written = nullptr;
  utf8.in(state, start, start + bytes.size(), end, &character, &character + 1, written);
  const bool is_surrogate = character >= 0xD800 && character <= 0xDFFF;  // g++ 12 lets these by.
  return is_surrogate ? 0 : static_cast<size_t>(end - start);
}

}  // namespace

Json::Json(const std::string& value) : text_(1, '"') {
  for (std::string_view rest = value; !rest.empty();) {
    const size_t length = character_length(rest);
    const auto first = static_cast<unsigned char>(rest[0]);
    if (length == 0) {
      text_ += "\\ufffd";
    } else if (first == '\n') {
      text_ += "\\n";
    } else if (first < ' ') {
      std::array<char, 8> escape{};
      std::snprintf(escape.data(), escape.size(), "\\u%04x", first);
      text_ += escape.data();
    } else {
      if (first == '"' || first == '\\') text_ += '\\';
      text_ += rest.substr(0, length);
    }
    rest.remove_prefix(length == 0 ? 1 : length);
  }
  text_ += '"';
}

Json::Json(char open, const std::vector<Json>& items, char close) : text_(1, open) {
  for (const Json& item : items) {
    text_ += &item == items.data() ? "\n  " : ",\n  ";
    for (const char c : item.text_) text_.append(1, c).append(c == '\n' ? 2 : 0, ' ');
  }
  text_.append(items.empty() ? 0 : 1, '\n').append(1, close);
}

Json Json::array(const std::vector<Json>& items) { return {'[', items, ']'}; }

Json Json::object(const Members& members) {
  std::vector<Json> items;
  items.reserve(members.size());
  for (const auto& [key, value] : members) {
    items.emplace_back(key).text_.append(": ").append(value.text_);
  }
  return {'{', items, '}'};
}

}  // namespace kerna::cli
