// A command line has a folder, with a list of the files that its last build read. The program is
// named by a digest of their state, so it is not found once one of them has changed.
#include "program_cache.hpp"

#include <algorithm>
#include <fstream>
#include <kerna/kerna.hpp>
#include <regex>
#include <set>
#include <sstream>

#include "system.hpp"
#include "warm_up.hpp"

namespace kerna::cli {
namespace {

namespace fs = std::filesystem;
using Files = std::set<std::string>;

// Those that change what nvcc, the compiler or the linker makes.
constexpr const char* variables[] = {
    "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",  "NVCC_CCBIN",  "PATH", "CPATH",
    "C_INCLUDE_PATH",     "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"};

std::string key_of(const Words& command) {
  std::string all = fs::current_path();
  for (const std::string& word : command) all.append(1, '\0').append(word);
  for (const char* name : variables) all.append(1, '\0').append(get_environment(name).value_or(""));
  return digest(all);
}

std::string state_of(const Files& files) {
  std::string all;
  for (const std::string& file : files) all += file_stamp(file) + ",";
  return digest(all);
}

Files lines_of(const std::string& text) {
  Files lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

// All the words of make's rules, as the compiler writes them.
Files words_of_rules(const std::string& rules) {
  Files words;
  std::string word;
  for (size_t i = 0; i < rules.size(); ++i) {
    const bool is_escaped = rules[i] == '\\' && i + 1 < rules.size();
    const char letter = rules[i += is_escaped];
    if (letter == '\n' || (letter == ' ' && !is_escaped)) {
      words.insert(std::exchange(word, ""));
    } else {
      word += letter;
    }
  }
  return words;
}

bool is_library(const fs::path& file) {
  static const std::regex name(R"(.*\.(a|so[.\d]*))");
  return std::regex_match(file.filename().string(), name);
}

// The headers that a file asks about, which may be missing now.
Files asked_about(const fs::path& file) {
  static const std::regex question(R"(__has_include\s*\(\s*["<]([^">]+))");
  constexpr size_t longest = 300;
  Files headers;
  if (is_library(file)) return headers;
  const std::string text = read_whole_file(file);
  for (size_t at = 0; (at = text.find("__has_include", at)) != text.npos; ++at) {
    const std::string part = text.substr(at, longest);
    if (std::smatch found; std::regex_search(part, found, question)) headers.insert(found[1]);
  }
  return headers;
}

// Any part of an option may name a file, as after --options-file or an @.
Files named_by(const Words& arguments) {
  Files files;
  for (std::string word : arguments) {
    std::ranges::replace_if(
        word, [](char c) { return c == '=' || c == ',' || c == '@'; }, '\n');
    files.merge(lines_of(word));
  }
  return files;
}

// A header that appears in the source's folder, or under an -I, may hide one that was read.
Files rivals_of(const Files& files, const Words& arguments, const Words& sources) {
  std::set<fs::path> folders;
  for (const std::string& source : sources) folders.insert(fs::path(source).parent_path());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with("-I") && arguments[i].size() > 2)
      folders.insert(arguments[i].substr(2));
    if (i > 0 && arguments[i - 1] == "-I") folders.insert(arguments[i]);
  }
  Files rivals;
  for (const fs::path file : files) {
    const Files asked = asked_about(file);
    for (const std::string& header : asked) rivals.insert(file.parent_path() / header);
    for (const fs::path& folder : folders) {
      rivals.insert(folder / file.filename());
      rivals.insert(folder / file.parent_path().filename() / file.filename());
      for (const std::string& header : asked) rivals.insert(folder / header);
    }
  }
  // Such a name may be a folder that the program writes to.
  std::erase_if(rivals, [](const std::string& rival) { return fs::exists(rival); });
  return rivals;
}

uint64_t bytes_in(const fs::path& folder) {
  std::error_code gone;
  uint64_t bytes = 0;
  for (const auto& file : fs::directory_iterator(folder, gone)) {
    if (const uint64_t size = file.file_size(gone); !gone) bytes += size;
  }
  return bytes;
}

// Programs may take as much again as the cache's entries. Those run longest ago go first.
void evict(const fs::path& programs, const fs::path& newest) {
  std::error_code gone;
  std::vector<std::pair<fs::file_time_type, fs::path>> by_age;
  for (const auto& entry : fs::directory_iterator(programs)) {
    if (entry != newest) by_age.emplace_back(entry.last_write_time(gone), entry);
  }
  std::ranges::sort(by_age, std::greater());
  const uint64_t limit = cache_info().limit_bytes;
  uint64_t bytes = bytes_in(newest);
  for (const auto& [time, entry] : by_age) {
    if ((bytes += bytes_in(entry)) > limit) fs::remove_all(entry, gone);
  }
}

// What the build read, which is empty if its headers are unknown; nothing if it failed.
std::optional<Files> compile(Words command, const fs::path& program, const Words& sources) {
  const TemporaryFolder scratch;
  const MemoryFile rules;
  std::optional<SideJob> kernels;
  if (std::ranges::any_of(sources,
                          [](const std::string& source) { return source.ends_with(".cu"); })) {
    kernels.emplace([&] { warm_up(scratch.path()); });
  }
  Files files = named_by({command.begin() + 1, command.end()});
  // nvcc's own list of headers takes another pass. GCC writes one as it goes, and so does ld.
  command.insert(command.end(), {"-Xlinker=--trace", "-o", program});
  const Finished nvcc = run_command(
      command, Output::kept,
      {"SUNPRO_DEPENDENCIES=" + rules.path() + " program", "TMPDIR=" + scratch.path().string()},
      "kerna: compiling " + sources[0] + " with nvcc");
  if (nvcc.exit_code != 0) return std::nullopt;
  if (kernels) kernels->wait_for(0.3);
  const std::string headers = rules.all();
  if (headers.empty()) return Files();
  files.merge(words_of_rules(headers));
  files.merge(lines_of(nvcc.output));
  files.insert(sources.begin(), sources.end());
  std::erase_if(files, [](const std::string& file) {
    std::error_code unknown;
    return !fs::is_regular_file(file, unknown);
  });
  return files;
}

// In place of the folder's older program, which whoever runs it has open.
void store(const fs::path& program, const Files& files, const fs::path& folder) {
  std::error_code gone;
  for (const auto& old : fs::directory_iterator(folder)) {
    if (!old.is_directory(gone) && old.path().extension() == ".out") fs::remove(old, gone);
  }
  fs::rename(program, folder / (state_of(files) + ".out"));
  std::string listed;
  for (const std::string& file : files) listed += file + "\n";
  write_whole_file(folder / "inputs", listed);
  evict(folder.parent_path(), folder);
}

std::optional<Executable> find_stored(const fs::path& folder) {
  try {
    fs::last_write_time(folder, fs::file_time_type::clock::now());
    return Executable(folder / (state_of(lines_of(read_whole_file(folder / "inputs"))) + ".out"));
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Executable> build_program(const Words& arguments, const Words& sources) {
  const Workshop workshop;
  const Words command = nvcc_command(workshop, arguments);
  const fs::path folder = programs_folder(workshop.folder()) / key_of(command);
  if (const auto stored = find_stored(folder)) return stored;

  fs::create_directories(folder);
  const TemporaryFolder unfinished(folder);
  const fs::path program = unfinished.path() / "program";
  const auto start = fs::last_write_time(unfinished.path());
  std::optional<Files> files = compile(command, program, sources);
  if (!files) return std::nullopt;
  const Executable built(program);
  // If a file changed meanwhile, nobody knows which text was compiled.
  const auto is_newer = [&](const std::string& file) { return fs::last_write_time(file) > start; };
  if (files->empty() || std::ranges::any_of(*files, is_newer)) return built;
  files->merge(rivals_of(*files, arguments, sources));
  store(program, *files, folder);
  return built;
}

}  // namespace kerna::cli
