// "-DA=1 -DB=2" is two options, and "-DT=unsigned int" is one. So a string is cut into words as by
// a shell, and the value of -D, -I, -U or -include runs on up to the next word that looks like an
// option. The quotes in -DNAME="text" may be C's or a shell's. They are C's if the string is that
// one define from its first character on, as the items of a list are.
#include "compile/source/option_strings.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "compile/source/tokens.hpp"
#include "os/file.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

using OptionKind = CompilerOption::Kind;

constexpr std::string_view option_blanks = " \t\r\n";

struct ShellWord {
  std::string_view written;
  std::string text;  // without its quotes
};

// Reads the word at `start`, and returns its end. A quote that is never closed is a letter.
size_t read_shell_word(std::string_view line, size_t start, std::string& text) {
  size_t at = start;
  for (char quote = 0; at < line.size(); ++at) {
    const char c = line[at];
    const char next = at + 1 < line.size() ? line[at + 1] : '\0';
    if (quote == 0 && option_blanks.find(c) != std::string_view::npos) break;
    if (c == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == c)))) {
      text += line[++at];
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'') && line.find(c, at + 1) != line.npos) {
      quote = c;
    } else {
      text += c;
    }
  }
  return at;
}

std::vector<ShellWord> shell_words(std::string_view line) {
  std::vector<ShellWord> words;
  for (size_t at = line.find_first_not_of(option_blanks); at != line.npos;) {
    ShellWord& word = words.emplace_back();
    const size_t end = read_shell_word(line, at, word.text);
    word.written = line.substr(at, end - at);
    at = line.find_first_not_of(option_blanks, end);
  }
  return words;
}

// In "-DX=a - b", "-DX=a -1" and "-DX=a -b", what follows is a subtraction.
bool looks_like_option(std::string_view word) {
  if (word.size() < 2 || word[0] != '-') return false;
  if (word.size() == 2) return std::string_view("DGIOUgw").find(word[1]) != word.npos;
  return std::isalpha(static_cast<unsigned char>(word[word[1] == '-' ? 2 : 1])) != 0;
}

// How many of the words, of which the first is surely one, make up a value.
size_t value_length(std::span<const ShellWord> words) {
  ptrdiff_t open = 0;
  size_t first_option = words.size();
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i].text;
    if (i != 0 && looks_like_option(word)) {
      first_option = std::min(first_option, i);
      // "-DX=(a -size)" goes on, but "-DOPEN=( -DB" does not.
      if (open <= 0 || word.find('=') != word.npos || word.starts_with("-D") ||
          word.starts_with("-I") || word.starts_with("-U") || word.starts_with("-include")) {
        break;
      }
    }
    open += std::ranges::count(word, '(') - std::ranges::count(word, ')');
    if (open <= 0) first_option = words.size();
  }
  return first_option;
}

struct OptionName {
  std::string_view name;
  OptionKind kind;
};

const OptionName* option_name_of(std::string_view word) {
  static constexpr std::array<OptionName, 8> names{{{"-I", OptionKind::folder},
                                                    {"--include-path", OptionKind::folder},
                                                    {"-D", OptionKind::define},
                                                    {"--define-macro", OptionKind::define},
                                                    {"-U", OptionKind::undefine},
                                                    {"--undefine-macro", OptionKind::undefine},
                                                    {"-include", OptionKind::include},
                                                    {"--pre-include", OptionKind::include}}};
  for (const OptionName& known : names) {
    if (word.starts_with(known.name)) return &known;
  }
  return nullptr;
}

std::string after_name(std::string_view option, const OptionName& known) {
  const size_t start = option.find_first_not_of(" \t\r\n=", known.name.size());
  return std::string(option.substr(std::min(start, option.size())));
}

// With the blanks between them as they were written.
std::string joined_words(std::span<const ShellWord> words) {
  std::string joined = words[0].text;
  for (size_t i = 1; i < words.size(); ++i) {
    joined.append(words[i - 1].written.end(), words[i].written.begin()).append(words[i].text);
  }
  return joined;
}

// Returns the last word if it is an option whose value is still to come.
std::string parse_option_string(const std::string& line, std::vector<CompilerOption>& options) {
  const OptionName* const first = option_name_of(line);
  if (first && (first->kind == OptionKind::folder || first->kind == OptionKind::include)) {
    // A path may have any characters.
    std::string path = after_name(line, *first);
    if (is_folder(path) || file_status(path)) {
      options.push_back({first->kind, std::move(path)});
      return "";
    }
  }
  const std::vector<ShellWord> words = shell_words(line);
  for (std::span rest(words); !rest.empty();) {
    const OptionName* const known = option_name_of(rest[0].text);
    size_t count = 1;
    if (known) {
      const size_t start = after_name(rest[0].written, *known).empty() ? 1 : 0;
      if (start == rest.size()) return rest[0].text;
      count = start + value_length(rest.subspan(start));
      std::string value = after_name(joined_words(rest.first(count)), *known);
      if (first && count == words.size() && known->kind == OptionKind::define) {
        // No macro's name starts with a quote, so that one is a shell's.
        const std::string written = after_name(line, *known);
        if (written.find_first_of("\"'") != 0) {
          value = written.substr(0, written.find_last_not_of(option_blanks) + 1);
        }
      }
      options.push_back({known->kind, std::move(value)});
    } else if (!rest[0].text.empty()) {
      options.push_back({OptionKind::flag, rest[0].text});
    }
    rest = rest.subspan(count);
  }
  return "";
}

}  // namespace

std::vector<CompilerOption> parse_options(const std::vector<std::string>& strings) {
  std::vector<CompilerOption> options;
  std::string waiting;
  for (const std::string& string : strings) {
    if (waiting.empty()) {
      waiting = parse_option_string(string, options);
    } else {
      waiting =
          parse_option_string(text("{} {}", waiting, string.empty() ? "''" : string), options);
    }
  }
  if (!waiting.empty()) fail(KERNA_ERROR_VALUE, "the option {} lacks its value.", waiting);
  return options;
}

std::string command_line_of(const std::vector<std::string>& flags) {
  std::vector<std::string> words = flags;
  for (std::string& word : words) {
    if (word.find_first_of(" \t\r\n\"'\\") == std::string::npos) continue;
    replace_all(word, "'", "'\\''");
    word = text("'{}'", word);
  }
  return join(words, " ");
}

}  // namespace kerna::compile
