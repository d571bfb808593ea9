// A libFuzzer target. Whatever the text, reading and translating it either works or fails with an
// error that gives a line of that text. Likewise, a fatbin is unpacked or refused.
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "compile/cuda/fatbin.hpp"
#include "ptx/parse/parameter_use.hpp"
#include "ptx/translate.hpp"
#include "support/error.hpp"

namespace {

using namespace kerna;

// The reader takes this character only in comments and strings, so no instruction can imitate it.
constexpr std::string_view file_name = "entrée.ptx";

bool gives_a_line(const std::string& message, const std::string& text) {
  const size_t place = message.find(file_name);
  if (place == std::string::npos) return false;
  // Either "name:12" or "line 12 of name".
  const bool has_colon =
      message[place + file_name.size()] == ':' &&
      std::isdigit(static_cast<unsigned char>(message[place + file_name.size() + 1])) != 0;
  const size_t word = has_colon ? std::string::npos : message.rfind(" line ", place);
  const size_t digits = word == std::string::npos ? place + file_name.size() + 1 : word + 6;
  if (digits >= message.size()) return false;
  const int64_t line = std::strtol(message.c_str() + digits, nullptr, 10);
  const auto breaks = std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r'; });
  return line >= 1 && line <= breaks + 1;
}

template <class Work>
void attempt(const std::string& text, Work work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.status() != KERNA_ERROR_INTERNAL && gives_a_line(error.what(), text)) return;
    std::fprintf(stderr, "an internal error, or one without its line: %s\n", error.what());
    std::abort();
  }
}

void translate_all(const std::string& text) {
  const ptx::ModuleIndex index(text, std::string(file_name));
  for (const ptx::Variable& variable : index.module().variables) {
    if (variable.space == ".global" || variable.space == ".const") {
      attempt(text, [&] { index.initial_value(variable); });
    }
  }
  // The length picks the settings, so that one input costs one translation.
  using enum ptx::Checks;
  constexpr ptx::Checks checks[] = {none, none, allocations, views};
  const ptx::Settings settings{.form = text.size() % 4 == 0 ? ptx::Form::thread : ptx::Form::block,
                               .checks = checks[text.size() % 4],
                               .finds_races = text.size() % 8 >= 6};
  for (const ptx::Function& function : index.module().functions) {
    ptx::find_parameter_uses(function, index.name());
    if (!function.is_kernel || !function.is_defined) continue;
    attempt(text, [&] { ptx::translate(index, function.name, settings); });
  }
}

bool is_fatbin(std::string_view bytes) { return bytes.starts_with("\x50\xED\x55\xBA"); }

void unpack_all(const std::string& bytes) {
  const compile::Source fatbin{.name = "k", .format = KERNA_FORMAT_FATBIN, .bytes = bytes};
  for (const bool wants_ptx : {true, false}) {
    try {
      const compile::Source code = compile::code_in(fatbin, {90, 13000, wants_ptx});
      if (code.bytes.size() > compile::max_source_bytes) std::abort();
    } catch (const Error& error) {
      if (error.status() == KERNA_ERROR_INTERNAL) std::abort();
    }
  }
}

// The word or line around a place in the text, as a start and a length.
std::pair<size_t, size_t> piece_at(const std::string& text, size_t place, const char* separators) {
  const size_t start = text.find_last_of(separators, place) + 1;
  return {start, std::min(text.find_first_of(separators, start), text.size()) - start};
}

}  // namespace

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

// Changing bytes seldom gets past the reader, so most changes swap whole words and lines.
extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  constexpr std::array separators{"\n", ";\n", ";,{}\n", " ,;[]{}()<>+\n", " .,;[]<>+\n"};
  constexpr std::array edges{"", "0", "-1", "3", "65536", "4294967296", "9223372036854775808", "_"};
  std::mt19937 random(seed);
  if (size == 0 || is_fatbin({data, size}) || random() % 4 == 0)
    return LLVMFuzzerMutate(data, size, max_size);
  std::string text(data, size);
  const char* around = separators.at(random() % separators.size());
  const auto [start, length] = piece_at(text, random() % size, around);
  const auto [other, other_length] = piece_at(text, random() % size, around);
  const bool takes_edge = random() % 4 == 0;
  text.replace(start, length,
               takes_edge ? edges.at(random() % edges.size()) : text.substr(other, other_length));
  return text.copy(data, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string text(data, size);
  is_fatbin(text) ? unpack_all(text) : attempt(text, [&] { translate_all(text); });
  return 0;
}
