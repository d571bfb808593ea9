// Every call that the command makes to the operating system. A failure throws.
#pragma once

#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerna::cli {

// Standard output is a pipe whose reader has had enough, as `head` does. That needs no message.
struct ReaderLeft {
  static constexpr int exit_code = 128 + SIGPIPE;
};

// Makes failed writes into errors rather than signals.
void prepare_standard_streams();

// Up to its end, or to `most` bytes.
std::string read_standard_input(size_t most);

void print(std::string_view text);

// To standard error, as whole lines. Does nothing for no text.
void print_diagnostic(std::string_view text);

// The file gets all of the text, or stays as it was.
void write_whole_file(const std::string& path, std::string_view text);

// Returns its path.
std::string make_temporary_folder();

void set_environment(const char* name, const std::string& value);

// Loads a shared library. Gives the loader's reason if that fails.
std::optional<std::string> why_library_fails(const std::string& name);

struct Isolated {
  std::vector<std::string> answer;
  std::string mishap;  // such as "crashed (Segmentation fault)"; empty if the work returned
};

// Runs work in a process of its own, where a driver may crash or hang without taking us along. This
// forks, so the caller must have started no driver. What the work prints is kept from our own
// output, and its end is added to a mishap.
Isolated run_isolated(const std::function<std::vector<std::string>()>& work,
                      double timeout_seconds);

}  // namespace kerna::cli
