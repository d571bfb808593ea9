// Other processes, and other programs in this one. A failure throws.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace kerna::cli {

// Unlike a pipe, it never fills, and has an end even if a child left a process behind.
class MemoryFile {
 public:
  MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  // By which a child can open it.
  std::string path() const;
  void stand_in_for(int stream) const;
  bool append(const std::string& bytes) const;
  std::string last(int64_t most) const;
  std::string all() const { return last(INT64_MAX); }

 private:
  int file_;
};

struct Isolated {
  std::vector<std::string> answer;
  std::string mishap;  // such as "crashed (Segmentation fault)"; empty if the work returned
};

// Runs work in a process of its own, where a driver may crash or hang without taking us along. This
// forks, so the caller must have started no driver. What the work prints is kept from our own
// output, and its end is added to a mishap.
Isolated run_isolated(const std::function<std::vector<std::string>()>& work,
                      double timeout_seconds);

// Work that may fail or be cut short unseen, in a process of its own. The caller must have started
// no driver.
class SideJob {
 public:
  explicit SideJob(const std::function<void()>& work);
  SideJob(const SideJob&) = delete;
  SideJob& operator=(const SideJob&) = delete;
  ~SideJob();

  void wait_for(double seconds);

 private:
  int child_;
};

enum class Output { passed_on, kept };

struct Finished {
  int exit_code;  // as a shell gives it, for a signal too
  std::string output;
};

// Runs a program with more variables, each as "NAME=value". If it takes over 2 s, a terminal is
// shown the `notice`. A signal that ends it is left for the caller's exit code.
Finished run_command(const std::vector<std::string>& command, Output output,
                     const std::vector<std::string>& variables = {},
                     const std::string& notice = "");

// Replaces this process with a program, which is looked for on PATH.
[[noreturn]] void become(const std::vector<std::string>& command);

// A program that can still be run after its file is removed.
class Executable {
 public:
  explicit Executable(const std::string& path);

  [[noreturn]] void become(const std::vector<std::string>& arguments) const;

 private:
  int file_;
};

}  // namespace kerna::cli
