#include "support/process.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <clocale>
#include <cstdint>
#include <cstdlib>
#include <thread>

namespace kerna {
namespace {

std::atomic<void (*)()> exit_action = nullptr;

void run_exit_action() {
  if (is_forked_child) return;
  if (const auto action = exit_action.exchange(nullptr)) action();
}

}  // namespace

std::atomic<bool> is_forked_child = false;

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (!value || !*value) return std::nullopt;
  return value;
}

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return CPU_SETSIZE;
  return static_cast<unsigned>(CPU_COUNT(&cores));
}

void advise_huge_pages(void* memory, size_t bytes) {
  constexpr uintptr_t huge_page = 2 << 20;
  const auto start = reinterpret_cast<uintptr_t>(memory);
  const uintptr_t first = (start + huge_page - 1) & ~(huge_page - 1);
  const uintptr_t last = (start + bytes) & ~(huge_page - 1);
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
}

void start_background_thread(std::function<void()> body) {
  std::thread([body = std::move(body)] {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    body();
  }).detach();
}

void watch_for_fork() {
  [[maybe_unused]] static const int once =
      pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
}

void run_before_exit(void (*action)()) {
  exit_action = action;
  [[maybe_unused]] static const int once = std::atexit(run_exit_action);
  // Statics that a library builds later are destroyed before that handler runs, but the main
  // thread's thread-locals go before them all.
  struct AtThreadExit {
    ~AtThreadExit() { run_exit_action(); }
  };
  if (gettid() == getpid()) {
    [[maybe_unused]] thread_local const AtThreadExit first;
  }
}

ProcessStateGuard::ProcessStateGuard() : locale_(std::setlocale(LC_ALL, nullptr)) {
  for (size_t signal = 1; signal < handlers_.size(); ++signal) {
    sigaction(static_cast<int>(signal), nullptr, &handlers_[signal]);
  }
  sigaltstack(nullptr, &signal_stack_);
}

ProcessStateGuard::~ProcessStateGuard() {
  for (size_t signal = 1; signal < handlers_.size(); ++signal) {
    const int number = static_cast<int>(signal);
    if (replacement(number)) install_handler(number, handlers_[signal]);
  }
  sigaltstack(&signal_stack_, nullptr);
  if (locale_ != std::setlocale(LC_ALL, nullptr)) std::setlocale(LC_ALL, locale_.c_str());
}

std::optional<struct sigaction> ProcessStateGuard::replacement(int signal) const {
  struct sigaction now {};
  sigaction(signal, nullptr, &now);
  if (now.sa_handler == handlers_[static_cast<size_t>(signal)].sa_handler) return std::nullopt;
  return now;
}

void install_handler(int signal, const struct sigaction& handler) {
  sigaction(signal, &handler, nullptr);
}

}  // namespace kerna
