// State of the whole process that drivers disturb: signal handlers, the locale, fork and exit.
#pragma once

#include <atomic>
#include <csignal>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace kerna {

// An environment variable's value; nothing if it is unset or empty.
std::optional<std::string> environment(const char* name);

void set_environment(const char* name, const std::string& value);

// The cores that this process may run on.
unsigned usable_cores();

// Asks for huge pages, which makes first touching new memory several times faster.
void advise_huge_pages(void* memory, size_t bytes);

// Starts a thread that takes no signals and is never joined.
void start_background_thread(std::function<void()> body);

// Runs `body` on a thread with such a stack, waits for it, and passes on what it throws.
void run_on_large_stack(size_t stack_bytes, const std::function<void()>& body);

// Call before starting a driver. From then on, a forked child knows that it is one.
void watch_for_fork();
// Takes one such call back, for a driver that turned out to be missing.
void cancel_fork_watch();

extern std::atomic<bool> is_forked_child;

// Runs `action` when the process exits, before the static destructors of libraries loaded so far.
// The process has one such action.
void run_before_exit(void (*action)());

// Puts back the signal handlers and locale that vendor code changes while this lives. Python and
// Julia rely on theirs. Of guards that overlap, the first saves them and the last restores them.
class ProcessStateGuard {
 public:
  ProcessStateGuard();
  ProcessStateGuard(const ProcessStateGuard&) = delete;
  ProcessStateGuard& operator=(const ProcessStateGuard&) = delete;
  ~ProcessStateGuard();

  // The handler that vendor code has installed for `signal`, if it has.
  std::optional<struct sigaction> replacement(int signal) const;

 private:
  stack_t signal_stack_{};  // this thread's
};

// Installs a handler that no guard takes away again.
void install_handler(int signal, const struct sigaction& handler);

}  // namespace kerna
