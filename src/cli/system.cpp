#include "system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <kerna/kerna.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace kerna::cli {

// ---- Streams and files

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

void fail_with_errno(const std::string& doing) {
  const char* reason = std::strerror(errno);
  throw std::runtime_error("cannot " + doing + ": " + reason + ".");
}

void prepare_standard_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The next file opened would take a closed stream's number, and get what is printed.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

std::string read_standard_input(size_t most) {
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (bytes.size() < most) {
    const ssize_t got =
        read(STDIN_FILENO, buffer.data(), std::min(buffer.size(), most - bytes.size()));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail_with_errno("read standard input");
    if (got > 0) bytes.append(buffer.data(), static_cast<size_t>(got));
  }
  return bytes;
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

std::string read_whole_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail_with_errno("read " + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

std::string file_stamp(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return "";
  return (std::ostringstream() << file.st_ino << ' ' << file.st_size << ' ' << file.st_ctim.tv_sec
                               << '.' << file.st_ctim.tv_nsec)
      .str();
}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string folder = parent / "kerna-XXXXXX";
  if (!mkdtemp(folder.data())) fail_with_errno("make a folder in " + parent.string());
  path_ = std::filesystem::absolute(folder);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

// ---- This process

std::string library_file() {
  Dl_info place{};
  dladdr(kerna_version(), &place);
  return place.dli_fname;
}

std::optional<std::string> get_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value && *value ? std::optional<std::string>(value) : std::nullopt;
}

void set_environment(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

std::optional<std::string> why_library_fails(const std::string& name) {
  if (dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) return std::nullopt;
  return dlerror();
}

}  // namespace kerna::cli
