// kerna run, and kerna nvcc
#include <algorithm>
#include <cctype>
#include <cstring>
#include <fstream>

#include "commands.hpp"
#include "nvcc_options.hpp"
#include "processes.hpp"
#include "program_cache.hpp"
#include "system.hpp"

namespace kerna::cli {
namespace {

namespace fs = std::filesystem;

std::string extension_of(const std::string& word) {
  std::string extension = word.starts_with('-') ? "" : fs::path(word).extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

bool is_source(const std::string& word) {
  constexpr std::string_view extensions[] = {".cu", ".cpp", ".cc", ".cxx", ".c", ".o", ".a"};
  return std::ranges::count(extensions, extension_of(word)) != 0;
}

bool is_program(const std::string& word) { return is_source(word) || extension_of(word) == ".py"; }

void check_source(const std::string& source) {
  std::ifstream file(source, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + source + ": " + std::strerror(errno) + ".");
  require_inert(fs::absolute(source), "the source's path");
  if (fs::path(source).filename().string().find(',') != std::string::npos) {
    throw std::runtime_error("nvcc cannot compile " + source + ", since its name has a comma.");
  }
  if (const int first = file.get(), second = file.get(); first + second == 0xFF + 0xFE) {
    throw std::runtime_error(source + " is in UTF-16, which nvcc cannot read. Save it as UTF-8.");
  }
}

int run_cuda(Words options, Words arguments) {
  Words sources;
  std::ranges::copy_if(options, std::back_inserter(sources), is_source);
  std::ranges::for_each(sources, check_source);
  for (const std::string& option : options) {
    if (option.find_first_of("$`") != std::string::npos) require_inert(option, "an option");
    if (option == "-o" || option == "-c") {
      throw std::runtime_error("kerna run takes no " + option +
                               ". To keep a file, use kerna nvcc.");
    }
  }
  const auto is_upper_case = [](const std::string& source) {
    return extension_of(source) == ".cu" && !source.ends_with(".cu");
  };
  if (std::ranges::any_of(sources, is_upper_case)) options.insert(options.begin(), "-x=cu");

  // Programs look for their data beside themselves.
  arguments.insert(arguments.begin(), (fs::path(".") / sources[0]).replace_extension());
  const std::optional<Executable> executable = build_program(options, sources);
  if (!executable) return exit_failure;
  executable->become(arguments);
}

}  // namespace

int run_program(const Request& request) {
  // What is before a "--" is for nvcc. With none, that ends with the sources.
  const Words& words = request.passed_on;
  const auto first = std::ranges::find_if(words, is_program);
  if (first == words.end()) throw UsageError("FILE must be a .cu or a .py program");
  const bool is_python = !is_source(*first);
  const auto divider = is_python ? words.end() : std::find(first, words.end(), "--");
  const auto end = is_python                ? first
                   : divider != words.end() ? divider
                                            : std::find_if_not(first, words.end(), is_source);
  Words options(words.begin(), end), arguments(end + (divider != words.end()), words.end());
  if (std::erase(options, "--check") != 0) {
    set_environment("KERNA_CHECK", "all");
    if (!get_environment("KERNA_DEVICE")) set_environment("KERNA_DEVICE", "cpu");
  }
  if (!is_python) return run_cuda(options, arguments);
  if (!options.empty()) throw UsageError("a Python program takes no option " + options[0]);
  arguments.insert(arguments.begin(),
                   {get_environment("KERNA_PYTHON").value_or("python3"), "-m", "kerna.numba"});
  become(arguments);
}

int run_nvcc(const Request& request) {
  const Workshop workshop;
  return run_command(nvcc_command(workshop, request.passed_on), Output::passed_on).exit_code;
}

}  // namespace kerna::cli
