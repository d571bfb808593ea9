#include "processes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
#include <sstream>
#include <thread>

#include "system.hpp"

namespace kerna::cli {
namespace {

constexpr std::string_view end_mark = "end";

pid_t start_child() {
  std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, there would be no status to read.
  const pid_t child = fork();
  if (child < 0) fail_with_errno("start a process");
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  return child;
}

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

// The command ignores two signals for its own sake, which a program would inherit.
[[noreturn]] void execute(const std::vector<std::string>& words,
                          const std::function<void(char* const*)>& exec) {
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  exec(pointers.data());
  fail_with_errno("run " + words[0]);
}

}  // namespace

MemoryFile::MemoryFile() : file_(memfd_create("kerna", MFD_CLOEXEC)) {
  if (file_ < 0) fail_with_errno("make a file in memory");
}

MemoryFile::~MemoryFile() { close(file_); }

std::string MemoryFile::path() const {
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file_);
}

void MemoryFile::stand_in_for(int stream) const { dup2(file_, stream); }

bool MemoryFile::append(const std::string& bytes) const {
  return write(file_, bytes.data(), bytes.size()) > 0;
}

std::string MemoryFile::last(int64_t most) const {
  const off_t size = lseek(file_, 0, SEEK_END);
  const off_t count = std::min(size, most);
  std::string bytes(static_cast<size_t>(count), '\0');
  return pread(file_, bytes.data(), bytes.size(), size - count) == count ? bytes : "";
}

Isolated run_isolated(const std::function<std::vector<std::string>()>& work,
                      double timeout_seconds) {
  const MemoryFile answer;
  const MemoryFile printed;
  const pid_t child = start_child();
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

SideJob::SideJob(const std::function<void()>& work) : child_(start_child()) {
  if (child_ != 0) return;
  const auto answer_nothing = [&] { return work(), std::vector<std::string>(); };
  work_as_child(answer_nothing, MemoryFile(), MemoryFile());
}

SideJob::~SideJob() {
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  wait_for_child(child_, 1);
}

void SideJob::wait_for(double seconds) {
  if (wait_for_child(child_, seconds)) child_ = 0;
}

Finished run_command(const std::vector<std::string>& command, Output output,
                     const std::vector<std::string>& variables, const std::string& notice) {
  const MemoryFile printed;
  const pid_t child = start_child();
  if (child == 0) {
    if (output == Output::kept) printed.stand_in_for(STDOUT_FILENO);
    for (const std::string& variable : variables) putenv(const_cast<char*>(variable.c_str()));
    try {
      become(command);
    } catch (const std::exception& error) {
      print_diagnostic(std::string("kerna: ") + error.what());
      _exit(127);
    }
  }
  // Ctrl-C reaches the child too, and there are files to remove once it has ended.
  const auto on_interrupt = std::signal(SIGINT, SIG_IGN);
  std::optional<int> status = wait_for_child(child, 2);
  if (!status) {
    if (isatty(STDERR_FILENO)) print_diagnostic(notice);
    waitpid(child, &status.emplace(), 0);
  }
  std::signal(SIGINT, on_interrupt);
  return {WIFEXITED(*status) ? WEXITSTATUS(*status) : 128 + WTERMSIG(*status), printed.all()};
}

void become(const std::vector<std::string>& command) {
  execute(command, [](char* const* words) { execvp(words[0], words); });
}

Executable::Executable(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (file_ < 0) fail_with_errno("open " + path);
}

void Executable::become(const std::vector<std::string>& arguments) const {
  execute(arguments, [&](char* const* words) { fexecve(file_, words, environ); });
}

}  // namespace kerna::cli
