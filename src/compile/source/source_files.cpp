#include "compile/source/source_files.hpp"

#include <algorithm>
#include <unordered_map>

#include "compile/source/include_directives.hpp"
#include "compile/source/option_strings.hpp"
#include "compile/source/text_encoding.hpp"
#include "os/file.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

class FileGatherer {
 public:
  FileGatherer(std::vector<std::string> folders, SourceFiles& gathered)
      : folders_(std::move(folders)), gathered_(gathered) {}

  // Those of the last file, which is a source.
  void add_headers() {
    const size_t source = gathered_.files.size() - 1;
    for (size_t next = source; next < gathered_.files.size(); ++next) {
      SourceFile& file = gathered_.files[next];
      const std::string beside = next == source ? "" : parent_folder(file.path);
      const IncludeDirectives directives = find_include_directives(file.bytes);
      gathered_.are_complete &= !directives.has_computed && !directives.has_next;
      if (directives.headers.empty()) continue;
      file.bytes = rename_headers(file.bytes, directives, [&](const IncludeDirective& header) {
        return resolve(header, beside);
      });
    }
  }

 private:
  std::optional<std::string> resolve(const IncludeDirective& header, const std::string& beside) {
    if (header.name.starts_with('/')) return name_of(std::string(header.name));
    if (header.is_quoted && !beside.empty()) {
      if (auto name = name_of(text("{}/{}", beside, header.name))) return name;
    }
    for (const std::string& folder : folders_) {
      if (auto name = name_of(text("{}/{}", folder, header.name))) return name;
    }
    return std::nullopt;
  }

  // Takes the header in, if it is new. Nothing if there is no such file.
  std::optional<std::string> name_of(const std::string& found) {
    if (!file_status(found)) return std::nullopt;
    const std::string path = with_real_folder(found);
    if (const auto known = names_.find(path); known != names_.end()) return known->second;
    std::optional<std::string> content = try_read_file(path, max_source_bytes);
    if (!content) return std::nullopt;
    normalize_text(*content);
    const std::string name = text("kerna-header-{}.h", gathered_.files.size());
    gathered_.files.push_back({name, path, line_directive(valid_utf8(path)) + *content});
    return names_[path] = name;
  }

  const std::vector<std::string> folders_;
  std::unordered_map<std::string, std::string> names_;  // by path
  SourceFiles& gathered_;
};

}  // namespace

void gather_files(const Source& source, const Options& options, SourceFiles& gathered) {
  const std::string number = gathered.files.empty() ? "" : text("-{}", gathered.files.size());
  SourceFile& file = gathered.files.emplace_back(
      SourceFile{.name = text("source{}{}", number, format_extension(source.format)),
                 .path = source.name,
                 .format = source.format,
                 .instances = options.instances});
  if (source.format != KERNA_FORMAT_CUDA && source.format != KERNA_FORMAT_OPENCL) {
    file.bytes = source.bytes;
    return;
  }
  ProgramText program = prepare_program(source, options);
  file.bytes = std::move(program.text);
  file.options = command_line_of(program.flags);
  gathered.are_complete &= std::ranges::none_of(program.flags, may_lead_to_files);
  // OpenCL's drivers also search the working folder.
  if (source.format == KERNA_FORMAT_OPENCL) program.folders.emplace_back(".");
  FileGatherer(std::move(program.folders), gathered).add_headers();
}

}  // namespace kerna::compile
