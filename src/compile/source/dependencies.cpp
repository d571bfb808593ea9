#include "compile/source/dependencies.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "compile/cache/hash.hpp"
#include "compile/source/include_directives.hpp"
#include "compile/source/macro_expansion.hpp"
#include "compile/source/nesting.hpp"
#include "compile/source/text_encoding.hpp"
#include "os/file.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

constexpr size_t npos = std::string_view::npos;

uint64_t fingerprint(const std::optional<std::string>& content) {
  return content ? hash(*content).low | 1 : 0;
}

// Fails for what a compiler would wait for, or read until memory runs out.
std::optional<std::string> read_header(const std::string& path) {
  const std::optional<FileStatus> status = file_status(path);
  const bool is_refused = status ? status->bytes > max_source_bytes : is_endless(path);
  return is_refused ? read_file(path, max_source_bytes) : try_read_file(path, max_source_bytes);
}

class IncludeWalker {
 public:
  IncludeWalker(const ProgramText& program, const std::vector<std::string>& installed_folders)
      : folders_(program.folders), installed_folders_(installed_folders) {
    includes_.are_complete = std::ranges::none_of(program.flags, may_lead_to_files);
    includes_.nesting = measure_nesting(program.text, program.name, program.added_lines);
    follow(program.text, "", false);
  }

  // Level by level, so that each file's depth is the least at which it can be included.
  Includes walk() && {
    while (!pending_.empty()) {
      const File file = std::move(pending_.front());
      pending_.pop_front();
      depth_ = file.depth;
      follow(file.text, file.folder, file.is_installed);
    }
    return std::move(includes_);
  }

 private:
  struct File {
    std::string folder;
    std::string text;
    bool is_installed;
    size_t depth;
  };

  void follow(std::string_view content, const std::string& beside, bool is_installed) {
    const IncludeDirectives directives = find_include_directives(content);
    if (!is_installed && (directives.has_computed || content.find("__TIME") != npos ||
                          content.find("__DATE__") != npos)) {
      includes_.are_complete = false;
    }
    includes_.has_any |= directives.has_computed || !directives.headers.empty();
    for (const auto& [spelled, is_quoted] : directives.headers) {
      const std::string name(spelled);
      if (name.starts_with('/')) {
        visit(name, name, false);
        continue;
      }
      if (is_quoted && !beside.empty()) {
        visit(text("{}/{}", beside, name), name, is_installed);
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
    std::optional<std::string> content =
        is_installed ? try_read_file(path, max_source_bytes) : read_header(path);
    if (!is_installed) dependency.fingerprint = fingerprint(content);
    includes_.dependencies.push_back(std::move(dependency));
    if (!content) return;

    // With links resolved, headers that include each other through ".." come to an end.
    const std::string file = with_real_folder(path);
    const auto [known, is_new] = header_indices_.try_emplace(file, npos);
    if (is_new && !is_installed) {
      known->second = includes_.headers.size();
      includes_.headers.push_back({file, {}, *content});
    }
    if (known->second != npos) includes_.headers[known->second].names.push_back(name);
    if (!is_new) return;
    normalize_text(*content);
    if (!is_installed) check_header(valid_utf8(file), *content);
    pending_.push_back({parent_folder(file), std::move(*content), is_installed, depth_ + 1});
  }

  void check_header(const std::string& name, std::string_view content) {
    if (depth_ >= max_include_depth) {
      fail(KERNA_ERROR_COMPILE,
           "cannot compile {}: it is nested too deeply; the limit is {} levels of #include.", name,
           max_include_depth);
    }
    includes_.nesting = std::max(includes_.nesting, measure_nesting(content, name, 0));
  }

  const std::vector<std::string>& folders_;
  const std::vector<std::string>& installed_folders_;
  std::deque<File> pending_;
  size_t depth_ = 0;  // of the file being followed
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

const Dependency* first_changed(const std::vector<Dependency>& dependencies) {
  for (const Dependency& file : dependencies) {
    const uint64_t now = file.is_installed
                             ? installed_file(file.path).fingerprint
                             : fingerprint(try_read_file(file.path, max_source_bytes));
    if (now != file.fingerprint) return &file;
  }
  return nullptr;
}

Includes find_includes(const ProgramText& program,
                       const std::vector<std::string>& installed_folders) {
  Includes includes = IncludeWalker(program, installed_folders).walk();
  includes.nesting = std::max(includes.nesting, measure_expansion(program, includes.headers));
  return includes;
}

std::string explain_lookalikes(const ProgramText& program, const Includes& includes,
                               std::string_view log) {
  std::string explanation = explain_lookalike(program.text, program.name, program.added_lines);
  // NVRTC blames the line that uses a macro, so the headers that the log does not name count too.
  for (const bool wants_blamed : {true, false}) {
    for (const Header& header : includes.headers) {
      if (!explanation.empty()) return explanation;
      const std::string path = valid_utf8(header.path);
      const bool is_blamed = log.find(path.substr(path.rfind('/') + 1)) != npos;
      if (is_blamed == wants_blamed) explanation = explain_lookalike(header.text, path, 0);
    }
  }
  return explanation;
}

std::string pin_includes(std::string_view text, const std::vector<std::string>& folders) {
  const auto pin = [&](const IncludeDirective& header) -> std::optional<std::string> {
    if (header.name.starts_with('/')) return std::nullopt;
    for (const std::string& folder : folders) {
      std::string path = kerna::text("{}/{}", folder, header.name);
      if (!file_status(path)) continue;
      if (path.find_first_of("\"\n") != npos) break;
      return path;
    }
    return std::nullopt;
  };
  return rename_headers(text, find_include_directives(text), pin);
}

}  // namespace kerna::compile
