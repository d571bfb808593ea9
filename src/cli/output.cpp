#include "output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <stdexcept>

namespace kerna::cli {
namespace {

bool write_fully(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) text.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

bool is_standard_output(const struct stat& file) {
  struct stat output {};
  return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev &&
         output.st_ino == file.st_ino;
}

mode_t mode_of_new_files() {
  const mode_t mask = umask(0);
  umask(mask);
  return DEFFILEMODE & ~mask;
}

// Through a file beside it, which not even Ctrl-C leaves behind. Returns 0 or an errno.
int replace_atomically(const std::filesystem::path& path, std::string_view text, mode_t mode) {
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  std::string unfinished = path.parent_path() / ".kerna-XXXXXX";
  const int file = mkstemp(unfinished.data());
  const bool is_done = file >= 0 && fchmod(file, mode) == 0 && write_fully(file, text) &&
                       fsync(file) == 0 && rename(unfinished.c_str(), path.c_str()) == 0;
  const int error = is_done ? 0 : errno;
  if (file >= 0 && !is_done) unlink(unfinished.c_str());
  if (file >= 0) close(file);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return error;
}

}  // namespace

void prepare_standard_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The next file opened would take a closed stream's number, and get what is printed.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

void print(std::string_view text) {
  if (write_fully(STDOUT_FILENO, text)) return;
  if (errno == EPIPE) throw ReaderLeft();
  fail_with_errno("write to standard output");
}

void print_diagnostic(std::string_view text) {
  if (text.empty()) return;
  write_fully(STDERR_FILENO, std::string(text).append(text.ends_with('\n') ? "" : "\n"));
}

void write_whole_file(const std::string& path, std::string_view text) {
  const std::string doing = "write " + path;
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && is_standard_output(old)) return print(text);
  if (exists &&
      !S_ISREG(old.st_mode)) {  // Such as /dev/null or a pipe, which must stay what it is.
    const int file = open(path.c_str(), O_WRONLY | O_NOCTTY);
    if (file < 0 || !write_fully(file, text) || close(file) != 0) fail_with_errno(doing);
    return;
  }
  if (exists && access(path.c_str(), W_OK) != 0) fail_with_errno(doing);
  errno =
      exists ? replace_atomically(std::filesystem::canonical(path), text, old.st_mode & ACCESSPERMS)
             : replace_atomically(path, text, mode_of_new_files());
  if (errno != 0) fail_with_errno(doing);
}

void fail_with_errno(const std::string& doing) {
  const char* reason = std::strerror(errno);
  throw std::runtime_error("cannot " + doing + ": " + reason + ".");
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      text.append(row[i]).append(widths[i] - row[i].size() + 2, ' ');
    }
    text.append(row.back()).append("\n");
  }
  return text;
}

std::string readable_size(uint64_t bytes) {
  if (bytes < 1024) return count_of(bytes, "byte", "bytes");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.1f %s", amount, units[unit]);
  return text.data();
}

std::string count_of(uint64_t count, const char* one, const char* many) {
  return std::to_string(count) + " " + (count == 1 ? one : many);
}

}  // namespace kerna::cli
