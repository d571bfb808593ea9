#include "compile/dependencies.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "compile/hash.hpp"
#include "compile/tokens.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

constexpr size_t npos = std::string_view::npos;

uint64_t fingerprint(const std::optional<std::string>& content) {
  return content ? hash(*content).low | 1 : 0;
}

struct Mention {
  std::string_view name;
  bool is_quoted;
};

struct Mentions {
  std::vector<Mention> headers;
  bool has_computed = false;

  // Takes the token where the header's name should start.
  void add(std::string_view text, const Token& token) {
    if (token.starts_line) return;
    has_computed |= token.is_name();
    if (token != "<" && !token.text.starts_with('"')) return;
    const std::string_view rest =
        text.substr(static_cast<size_t>(token.text.data() - text.data()) + 1, 4096);
    const size_t end = rest.find_first_of(token == "<" ? ">\n" : "\"\n");
    if (end != npos && end != 0 && rest[end] != '\n')
      headers.push_back({rest.substr(0, end), token != "<"});
  }
};

// Searches rather than tokenizes, since CUB alone brings in megabytes.
Mentions find_mentions(std::string_view text) {
  constexpr size_t longest_directive = 8192;
  Mentions mentions;
  for (size_t at = text.find('#'); at != npos; at = text.find('#', at + 1)) {
    const size_t before = at == 0 ? npos : text.find_last_not_of(" \t", at - 1);
    const bool may_start_line = before == npos || text[before] == '\n' || text[before] == '\r' ||
                                text.substr(0, before + 1).ends_with("*/");
    if (!may_start_line) continue;
    Tokenizer tokenizer(text.substr(at, longest_directive));
    tokenizer.next();
    if (is_one_of(tokenizer.next().text, {"include", "include_next", "import"})) {
      mentions.add(text, tokenizer.next());
    }
  }
  constexpr std::string_view test = "__has_include";
  for (size_t at = text.find(test); at != npos; at = text.find(test, at + 1)) {
    Tokenizer tokenizer(text.substr(at, longest_directive));
    tokenizer.next();
    if (tokenizer.next() == "(") mentions.add(text, tokenizer.next());
  }
  return mentions;
}

// Such as "-isystem", "-Xcompiler=-Ifolder" or "--options-file".
bool may_lead_to_files(const std::string& flag) {
  const std::string spaced = text(" {}", flag);
  return std::ranges::any_of(std::initializer_list<std::string_view>{"-I", " -i", "=-i", "-include",
                                                                     "-optf", "options-file"},
                             [&](std::string_view sign) { return spaced.find(sign) != npos; });
}

class IncludeWalker {
 public:
  IncludeWalker(const ProgramText& program, const std::vector<std::string>& installed_folders)
      : folders_(program.folders), installed_folders_(installed_folders) {
    includes_.are_complete = std::ranges::none_of(program.flags, may_lead_to_files);
    follow({"", program.text, false});
  }

  Includes walk() && {
    while (!pending_.empty()) {
      const File file = std::move(pending_.back());
      pending_.pop_back();
      follow(file);
    }
    return std::move(includes_);
  }

 private:
  struct File {
    std::string folder;
    std::string text;
    bool is_installed;
  };

  void follow(const File& file) {
    const Mentions mentions = find_mentions(file.text);
    if (!file.is_installed && (mentions.has_computed || file.text.find("__TIME") != npos ||
                               file.text.find("__DATE__") != npos)) {
      includes_.are_complete = false;
    }
    includes_.has_any |= mentions.has_computed || !mentions.headers.empty();
    for (const auto& [spelled, is_quoted] : mentions.headers) {
      const std::string name(spelled);
      if (name.starts_with('/')) {
        visit(name, name, false);
        continue;
      }
      if (is_quoted && !file.folder.empty()) {
        visit(file.folder + "/" + name, name, file.is_installed);
      }
      if (!searched_names_.insert(name).second) continue;
      for (const std::string& folder : folders_) visit(text("{}/{}", folder, name), name, false);
      for (const std::string& folder : installed_folders_)
        visit(text("{}/{}", folder, name), name, true);
    }
  }

  void visit(const std::string& path, const std::string& name, bool is_installed) {
    if (!visited_paths_.insert(path).second) return;
    Dependency dependency = is_installed ? installed_file(path) : Dependency{path};
    std::optional<std::string> content = try_read_file(path, max_source_bytes);
    if (!is_installed) dependency.fingerprint = fingerprint(content);
    includes_.dependencies.push_back(std::move(dependency));
    if (!content) return;

    // With links resolved, headers that include each other through ".." come to an end.
    const std::string folder = real_path(parent_folder(path));
    const std::string file = folder + path.substr(path.rfind('/'));
    const auto [known, is_new] = header_indices_.try_emplace(file, npos);
    if (is_new && !is_installed) {
      known->second = includes_.headers.size();
      includes_.headers.push_back({file, {}, *content});
    }
    if (known->second != npos) includes_.headers[known->second].names.push_back(name);
    if (!is_new) return;
    normalize_text(*content);
    pending_.push_back({folder, std::move(*content), is_installed});
  }

  const std::vector<std::string>& folders_;
  const std::vector<std::string>& installed_folders_;
  std::vector<File> pending_;
  std::unordered_set<std::string> searched_names_;
  std::unordered_set<std::string> visited_paths_;
  std::unordered_map<std::string, size_t> header_indices_;
  Includes includes_;
};

}  // namespace

Dependency installed_file(const std::string& path) {
  const std::optional<FileStatus> status = file_status(path);
  if (!status) return {path, true};
  return {path, true, fingerprint(text("{} {}", status->bytes, status->modified_ns))};
}

bool are_current(const std::vector<Dependency>& dependencies) {
  return std::ranges::all_of(dependencies, [](const Dependency& file) {
    return file.fingerprint == (file.is_installed
                                    ? installed_file(file.path).fingerprint
                                    : fingerprint(try_read_file(file.path, max_source_bytes)));
  });
}

Includes find_includes(const ProgramText& program,
                       const std::vector<std::string>& installed_folders) {
  return IncludeWalker(program, installed_folders).walk();
}

std::string pin_includes(std::string_view text, const std::vector<std::string>& folders) {
  std::string pinned;
  const char* copied = text.data();
  for (const auto& [name, is_quoted] : find_mentions(text).headers) {
    if (name.data() <= copied || name.starts_with('/')) continue;
    for (const std::string& folder : folders) {
      const std::string path = kerna::text("{}/{}", folder, name);
      if (!file_status(path)) continue;
      if (path.find_first_of("\"\n") != npos) break;
      pinned.append(copied, name.data() - 1);
      pinned += kerna::text("\"{}\"", path);
      copied = name.end() + 1;
      break;
    }
  }
  return pinned.append(copied, text.end());
}

}  // namespace kerna::compile
