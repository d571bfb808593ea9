#include "system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <thread>

namespace kerna::cli {

// ---- Streams and files

namespace {

// Throws "cannot <doing>: <what errno says>."
[[noreturn]] void fail_with_errno(const std::string& doing) {
  const char* reason = std::strerror(errno);
  throw std::runtime_error("cannot " + doing + ": " + reason + ".");
}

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

std::string make_temporary_folder() {
  std::string folder = std::filesystem::temp_directory_path() / "kerna-XXXXXX";
  if (!mkdtemp(folder.data())) fail_with_errno("make a folder in TMPDIR");
  return folder;
}

// ---- This process

void set_environment(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

std::optional<std::string> why_library_fails(const std::string& name) {
  if (dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) return std::nullopt;
  return dlerror();
}

// ---- Child processes

namespace {

// Unlike a pipe, it never fills, and has an end even if the driver left a process behind.
class MemoryFile {
 public:
  MemoryFile() : file_(memfd_create("kerna", MFD_CLOEXEC)) {
    if (file_ < 0) fail_with_errno("make a file in memory");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(file_); }

  void stand_in_for(int stream) const { dup2(file_, stream); }

  bool append(const std::string& bytes) const {
    return write(file_, bytes.data(), bytes.size()) > 0;
  }

  std::string last(off_t most) const {
    const off_t size = lseek(file_, 0, SEEK_END);
    const off_t count = std::min(size, most);
    std::string bytes(static_cast<size_t>(count), '\0');
    return pread(file_, bytes.data(), bytes.size(), size - count) == count ? bytes : "";
  }

 private:
  int file_;
};

constexpr std::string_view end_mark = "end";

// The child's status, or nothing if it outlasts the time.
std::optional<int> wait_for_child(pid_t child, double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) != child) {
    if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return status;
}

[[noreturn]] void work_as_child(const std::function<std::vector<std::string>()>& work,
                                const MemoryFile& answer, const MemoryFile& printed) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  printed.stand_in_for(STDOUT_FILENO);
  printed.stand_in_for(STDERR_FILENO);
  try {
    std::string joined;
    for (const std::string& part : work()) joined.append(part).append(1, '\0');
    _exit(answer.append(joined.append(end_mark)) ? 0 : 1);
  } catch (const std::exception& error) {
    print_diagnostic(error.what());
    _exit(1);
  }
}

std::string describe_end(const std::optional<int>& status, double timeout_seconds) {
  std::ostringstream words;
  if (!status) {
    words << "hung, and was stopped after " << timeout_seconds << " s";
  } else if (WIFSIGNALED(*status)) {
    words << "crashed (" << strsignal(WTERMSIG(*status)) << ")";
  } else {
    words << "ended the process (exit code " << WEXITSTATUS(*status) << ")";
  }
  return words.str();
}

}  // namespace

Isolated run_isolated(const std::function<std::vector<std::string>()>& work,
                      double timeout_seconds) {
  const MemoryFile answer;
  const MemoryFile printed;
  std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, there would be no status to read.
  const pid_t child = fork();
  if (child < 0) fail_with_errno("start a process");
  if (child == 0) work_as_child(work, answer, printed);

  const std::optional<int> status = wait_for_child(child, timeout_seconds);
  if (!status) {
    kill(child, SIGKILL);
    wait_for_child(child, 1);  // One that is stuck in the kernel's driver never ends.
  }
  Isolated result;
  std::istringstream parts(answer.last(1 << 20));
  for (std::string part; std::getline(parts, part, '\0');) result.answer.push_back(part);
  if (!result.answer.empty() && result.answer.back() == end_mark) {
    result.answer.pop_back();
    return result;
  }
  std::string last_words = printed.last(400);
  last_words.erase(last_words.find_last_not_of(" \n") + 1);
  return {{},
          describe_end(status, timeout_seconds) +
              (last_words.empty() ? "" : ", after printing \"" + last_words + "\"")};
}

}  // namespace kerna::cli
