// Standard output and error, and the file that compile writes. A failed write throws.
#pragma once

#include <csignal>
#include <cstdint>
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

void print(std::string_view text);

// To standard error, as whole lines. Does nothing for no text.
void print_diagnostic(std::string_view text);

// The file gets all of the text, or stays as it was.
void write_whole_file(const std::string& path, std::string_view text);

// Throws "cannot <doing>: <what errno says>."
[[noreturn]] void fail_with_errno(const std::string& doing);

// With the columns lined up.
std::string table(const std::vector<std::vector<std::string>>& rows);

// "512 bytes", "1.5 MiB".
std::string readable_size(uint64_t bytes);

// "1 entry", "2 entries".
std::string count_of(uint64_t count, const char* one, const char* many);

}  // namespace kerna::cli
