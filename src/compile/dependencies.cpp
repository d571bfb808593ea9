#include "compile/dependencies.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "compile/hash.hpp"
#include "compile/mentions.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

constexpr size_t npos = std::string_view::npos;

uint64_t fingerprint(const std::optional<std::string>& content) {
  return content ? hash(*content).low | 1 : 0;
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
    const std::string file = with_real_folder(path);
    const auto [known, is_new] = header_indices_.try_emplace(file, npos);
    if (is_new && !is_installed) {
      known->second = includes_.headers.size();
      includes_.headers.push_back({file, {}, *content});
    }
    if (known->second != npos) includes_.headers[known->second].names.push_back(name);
    if (!is_new) return;
    normalize_text(*content);
    pending_.push_back({parent_folder(file), std::move(*content), is_installed});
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
  return IncludeWalker(program, installed_folders).walk();
}

std::string pin_includes(std::string_view text, const std::vector<std::string>& folders) {
  const auto pin = [&](const Mention& header) -> std::optional<std::string> {
    if (header.name.starts_with('/')) return std::nullopt;
    for (const std::string& folder : folders) {
      std::string path = kerna::text("{}/{}", folder, header.name);
      if (!file_status(path)) continue;
      if (path.find_first_of("\"\n") != npos) break;
      return path;
    }
    return std::nullopt;
  };
  return rename_headers(text, find_mentions(text), pin);
}

}  // namespace kerna::compile
