// What --json prints.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace kerna::cli {

using Json = nlohmann::ordered_json;

inline Json text_or_null(const char* text) { return text && *text ? Json(text) : Json(); }

// Indented, with a final newline. Each byte that is not UTF-8 becomes U+FFFD.
std::string document(Json value);

}  // namespace kerna::cli
