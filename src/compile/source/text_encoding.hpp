// Source text as editors, word processors and web pages leave it.
#pragma once

#include <string>
#include <string_view>

namespace kerna::compile {

// Makes each line end in LF, and drops a final Ctrl-Z. Outside comments and literals, drops byte
// order marks and the like, and makes Unicode's spaces plain.
void normalize_text(std::string& text);

// With "?" for each byte that is not UTF-8.
std::string valid_utf8(std::string_view bytes);

bool is_utf16(std::string_view bytes);

// A sentence on the first thing in the text that looks right to a reader but not to a compiler,
// such as a curly quote. Empty if there is none. The first `added_lines` are not the user's.
std::string explain_lookalike(std::string_view text, std::string_view name, size_t added_lines);

}  // namespace kerna::compile
