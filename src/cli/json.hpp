// A value, as JSON text.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace kerna::cli {

class Json {
 public:
  using Members = std::vector<std::pair<const char*, Json>>;

  Json(bool value) : text_(value ? "true" : "false") {}
  Json(uint32_t value) : text_(std::to_string(value)) {}
  Json(uint64_t value) : text_(std::to_string(value)) {}
  // Each byte that is not UTF-8 becomes U+FFFD.
  Json(const std::string& value);
  // Null gives null.
  Json(const char* value) : text_(value ? Json(std::string(value)).text_ : "null") {}

  static Json array(const std::vector<Json>& items);
  static Json object(const Members& members);

  std::string document() const { return text_ + "\n"; }

 private:
  Json(char open, const std::vector<Json>& items, char close);

  std::string text_;
};

}  // namespace kerna::cli
