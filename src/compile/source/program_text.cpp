#include "compile/source/program_text.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "compile/source/option_strings.hpp"
#include "compile/source/text_encoding.hpp"
#include "compile/source/tokens.hpp"
#include "os/file.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

// Whether the compiler would take what follows this line as part of it.
bool runs_on(const std::string& line) {
  const std::string followed = line + "\n#";
  const std::vector<Token> tokens = tokenize(followed);
  return tokens.empty() || !tokens.back().starts_directive() || line.ends_with('\\');
}

std::string define_line(const std::string& define) {
  const size_t equals = std::min(define.find('='), define.size());
  const std::string name = define.substr(0, equals);
  std::string value = equals == define.size() ? "1" : define.substr(equals + 1);
  const std::vector<Token> head = tokenize(name);
  if (head.empty() || !head[0].is_name() ||
      (head.size() > 1 && (head[1] != "(" || closing_bracket(head, 1) != head.size() - 1))) {
    fail(KERNA_ERROR_VALUE, "the define \"{}\" is not of the form NAME or NAME=text.", define);
  }
  value.erase(value.find_last_not_of(" \t") + 1);
  const std::string line = text("#define {} {}", name, value);
  if (line.find_first_of("\r\n") != std::string::npos || runs_on(line)) {
    fail(KERNA_ERROR_VALUE,
         "the define \"{}\" must stay on one line: it has a line break, an open comment or a "
         "final backslash.",
         head[0].text);
  }
  return text("#undef {}\n{}\n", head[0].text, line);
}

std::string include_line(const std::string& header) {
  if (header.find_first_of("\"\r\n") != std::string::npos) {
    fail(KERNA_ERROR_VALUE, "cannot include {}: its name has a quote or line break.", header);
  }
  return text("#include \"{}\"\n", file_status(header) ? absolute_path(header) : header);
}

// "file:line" for a line of the whole text, by the source's own #line directives.
std::string presumed_place(const ProgramText& program, size_t line) {
  std::string_view file = program.name, rest = program.text;
  size_t presumed = line - program.added_lines;
  for (size_t number = 1; number < line && !rest.empty(); ++number) {
    const std::string_view current = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(current.size() + 1, rest.size()));
    constexpr std::string_view directive = "#line ";
    size_t next = 0;
    if (number <= program.added_lines || !current.starts_with(directive) ||
        std::from_chars(current.data() + directive.size(), current.data() + current.size(), next)
                .ec != std::errc()) {
      continue;
    }
    presumed = next + line - number - 1;
    const size_t open = current.find('"'), close = current.rfind('"');
    if (open != close) file = current.substr(open + 1, close - open - 1);
  }
  return text("{}:{}", file, presumed);
}

}  // namespace

ProgramText prepare_program(const Source& source, const Options& options) {
  ProgramText program{.name = source.name};
  const auto add_folder = [&](const std::string& folder) {
    program.folders.push_back(real_path(folder.empty() ? "." : folder));
  };
  if (!source.folder.empty()) add_folder(source.folder);
  for (const std::string& folder : options.include_dirs) add_folder(folder);

  std::string lines;
  std::string includes;
  for (const std::string& define : options.defines) lines += define_line(define);
  for (const auto& [kind, value] : parse_options(options.flags)) {
    switch (kind) {
      case CompilerOption::Kind::flag: program.flags.push_back(value); break;
      case CompilerOption::Kind::folder: add_folder(value); break;
      case CompilerOption::Kind::define: lines += define_line(value); break;
      case CompilerOption::Kind::undefine: {
        const std::string line = define_line(value);
        lines += line.substr(0, line.find('\n') + 1);
        break;
      }
      case CompilerOption::Kind::include: includes += include_line(value); break;
    }
  }
  program.text = line_directive("<options>") + lines + includes + line_directive(source.name);
  program.added_lines = static_cast<size_t>(std::ranges::count(program.text, '\n'));
  program.text.reserve(program.text.size() + source.bytes.size() + 2);
  program.text += source.bytes;
  program.text += "\n\n";  // The blank line ends a last line that has a backslash.
  return program;
}

std::string line_directive(const std::string& name) {
  std::string literal;
  for (const char c : name) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return text("#line 1 \"{}\"\n", literal);
}

std::string with_source_lines(std::string_view log, const ProgramText& program) {
  std::string mended(log);
  for (const std::string_view alias : {"<kernel>:", "input.cl:"}) {
    if (program.name.ends_with(alias.substr(0, alias.size() - 1))) continue;
    const std::string before = std::exchange(mended, "");
    size_t copied = 0;
    for (size_t at = before.find(alias); at != std::string::npos; at = before.find(alias, at + 1)) {
      size_t line = 0;
      const char* end =
          std::from_chars(&before[at + alias.size()], &before[before.size()], line).ptr;
      const bool starts_word = at == 0 || before[at - 1] == '\n' || before[at - 1] == ' ';
      if (!starts_word || line <= program.added_lines) continue;
      mended += before.substr(copied, at - copied) + presumed_place(program, line);
      copied = static_cast<size_t>(end - before.data());
    }
    mended.append(before, copied);
  }
  return mended;
}

std::string tidy_log(std::string_view log) {
  constexpr size_t most = 64 << 10;
  log.remove_prefix(std::min(log.find_first_not_of(" \n"), log.size()));
  log = log.substr(0, log.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return valid_utf8(log.substr(0, most)) + (log.size() > most ? "\n(the rest is left out)" : "");
}

void fail_to_compile(const std::string& name, std::string_view log, std::string_view advice) {
  fail(KERNA_ERROR_COMPILE, "cannot compile {}:\n{}{}{}", name, tidy_log(log),
       advice.empty() ? "" : "\n", advice);
}

}  // namespace kerna::compile
