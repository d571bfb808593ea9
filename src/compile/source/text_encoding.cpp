#include "compile/source/text_encoding.hpp"

#include <algorithm>
#include <optional>

#include "compile/source/tokens.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

constexpr std::string_view byte_order_mark = "\uFEFF";

struct Lookalike {
  std::string_view character;
  std::string_view plain;
};

// These mean nothing else in code, so they are replaced.
constexpr Lookalike blank_lookalikes[] = {{"\u00A0", " "}, {"\u2002", " "}, {"\u2003", " "},
                                          {"\u2009", " "}, {"\u202F", " "}, {"\u3000", " "},
                                          {"\uFEFF", ""},  {"\u200B", ""},  {"\xA0", " "}};

// A dash may have been one hyphen or two, so these are only pointed out.
constexpr Lookalike sign_lookalikes[] = {{"\u201C", "\""}, {"\u201D", "\""}, {"\u2018", "'"},
                                         {"\u2019", "'"},  {"\u2013", "-"},  {"\u2014", "-"},
                                         {"\u2212", "-"},  {"\u00D7", "*"},  {"\uFF0C", ","},
                                         {"\uFF1B", ";"},  {"\uFF08", "("},  {"\uFF09", ")"}};

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

size_t utf8_length(std::string_view bytes) {
  const auto byte = [&](size_t i) { return i < bytes.size() ? bytes[i] & 0xFF : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // These bounds rule out long forms, surrogates and what lies past U+10FFFF.
  const int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

// Visits each character that is not ASCII, outside comments and literals, until `visit` is false.
// A byte that is not UTF-8 is a character.
void for_each_unusual(std::string_view text, const auto& visit) {
  if (is_ascii(text)) return;
  Tokenizer tokenizer(text);
  for (Token token = tokenizer.next(); !token.text.empty(); token = tokenizer.next()) {
    if (token.is_literal()) continue;
    for (std::string_view rest = token.text; !rest.empty();) {
      const std::string_view character = rest.substr(0, std::max<size_t>(utf8_length(rest), 1));
      if (!is_ascii(character) && !visit(character)) return;
      rest.remove_prefix(character.size());
    }
  }
}

// A second conversion to Windows' line ends leaves CR CR LF.
void normalize_line_ends(std::string& text) {
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (size_t at = kept; at < text.size();) {
    const size_t end = std::min(text.find_first_not_of('\r', at), text.size());
    if (text[end] != '\n') {
      for (; at < end; ++at) text[kept++] = '\n';
    }
    if (end < text.size()) text[kept++] = text[end];
    at = end + 1;
  }
  text.resize(kept);
}

void replace_blanks(std::string& text) {
  std::string plain;
  const char* copied = text.data();
  for_each_unusual(text, [&](std::string_view character) {
    const auto* blank = std::ranges::find(blank_lookalikes, character, &Lookalike::character);
    if (blank != std::end(blank_lookalikes)) {
      plain.append(copied, character.data()).append(blank->plain);
      copied = character.end();
    }
    return true;
  });
  if (copied != text.data()) text = std::move(plain.append(copied, std::string_view(text).end()));
}

// Where the Ctrl-Z is with which DOS ended a file.
size_t end_mark(std::string_view text) {
  return text.find('\x1A', text.find_last_not_of("\x1A\r\n") + 1);
}

// Empty for a letter, which may stand in a name.
std::string describe_lookalike(std::string_view character) {
  if (std::ranges::count(blank_lookalikes, character, &Lookalike::character) != 0) {
    return "a no-break or invisible space; write a plain one";
  }
  const auto* sign = std::ranges::find(sign_lookalikes, character, &Lookalike::character);
  if (sign != std::end(sign_lookalikes)) {
    return text("the typographic character {}; write a plain {}", character, sign->plain);
  }
  if (character.size() != 1) return "";
  return text(
      "the byte 0x{:X}, which is not UTF-8; if it shows as a quote or a dash, write a plain one",
      character[0] & 0xFF);
}

}  // namespace

void normalize_text(std::string& text) {
  // This spares most files that have one a second copy.
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  normalize_line_ends(text);
  text.resize(std::min(end_mark(text), text.size()));
  replace_blanks(text);
}

std::string valid_utf8(std::string_view bytes) {
  std::string valid;
  while (!bytes.empty()) {
    const size_t length = utf8_length(bytes);
    valid += length == 0 ? "?" : bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string explain_lookalike(std::string_view text, std::string_view name, size_t added_lines) {
  if (is_utf16(text) || text.find('\0') != std::string_view::npos) {
    return kerna::text("{} is UTF-16 text, or binary; save it as UTF-8.", name);
  }
  if (const size_t escape = text.find("\x1B["); escape != std::string_view::npos) {
    return kerna::text("In {}, {} has a terminal's colour code; copy the text without colours.",
                       name, place_of(&text[escape], text, added_lines));
  }
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::string explanation;
  for_each_unusual(text, [&](std::string_view character) {
    const std::string problem = describe_lookalike(character);
    if (problem.empty()) return true;
    explanation = kerna::text("In {}, {} has {}.", name,
                              place_of(character.data(), text, added_lines), problem);
    return false;
  });
  const bool has_end_mark = explanation.empty() && end_mark(text) != std::string_view::npos;
  return has_end_mark ? kerna::text("{} ends in a Ctrl-Z; delete it.", name) : explanation;
}

}  // namespace kerna::compile
