// The command's calls to the operating system, but for those in processes.hpp. A failure throws.
#pragma once

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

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

std::string read_whole_file(const std::string& path);

// Text that changes whenever the file does; empty if there is no such file.
std::string file_stamp(const std::string& path);

// A new folder, which goes with all that is in it when this object does.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The file of the library that this command has loaded.
std::string library_file();

std::optional<std::string> get_environment(const char* name);
void set_environment(const char* name, const std::string& value);

// Loads a shared library. Gives the loader's reason if that fails.
std::optional<std::string> why_library_fails(const std::string& name);

// Throws "cannot <doing>: <what errno says>."
[[noreturn]] void fail_with_errno(const std::string& doing);

}  // namespace kerna::cli
