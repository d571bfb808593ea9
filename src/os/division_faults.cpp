#include "os/division_faults.hpp"

#ifdef __x86_64__

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <utility>

#include "os/loaded_object.hpp"

namespace kerna {
namespace {

bool is_kernel_code(const void* code) {
  const auto object = LoadedObject::containing(code);
  return object && object->has_symbol_like(pocl_kernel_prefix);
}

// The length of the div or idiv instruction at `code`; 0 if it is neither.
int division_length(const uint8_t* code) {
  const auto is_prefix = [](uint8_t byte) {
    const bool is_rex = (byte & 0xF0) == 0x40;
    const bool is_segment_or_size = (byte & 0xE7) == 0x26 || (byte & 0xFC) == 0x64;
    return is_rex || is_segment_or_size;
  };
  int length = 0;
  while (is_prefix(code[length])) ++length;
  if ((code[length++] & 0xFE) != 0xF6) return 0;
  const uint8_t modrm = code[length++];
  const int mode = modrm >> 6;
  if (mode == 3) return length;  // a register
  const bool has_sib = (modrm & 7) == 4;
  const int base = (has_sib ? code[length++] : modrm) & 7;
  const int displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
  return length + displacement;
}

bool step_over_kernel_division(const siginfo_t& info, ucontext_t& context) {
  if (info.si_code != FPE_INTDIV && info.si_code != FPE_INTOVF) return false;
  greg_t& counter = context.uc_mcontext.gregs[REG_RIP];
  const auto* code = reinterpret_cast<const uint8_t*>(counter);
  const int length = is_kernel_code(code) ? division_length(code) : 0;
  counter += length;
  return length != 0;
}

// Does what the system would have done with this action.
void deliver(const struct sigaction& action, siginfo_t* info, void* context) {
  const bool was_sent = info->si_code <= 0;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    std::signal(SIGFPE, SIG_DFL);
    if (was_sent) std::raise(SIGFPE);  // A faulting instruction runs again by itself.
    return;
  }
  if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) std::signal(SIGFPE, SIG_DFL);
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(SIGFPE, info, context);
  action.sa_handler(SIGFPE);
}

// A host's handler often calls the one that it replaced, or puts it back, as Python's faulthandler
// does. If that were the very function that now stands in front of it, they would call each other
// for ever. So each action of the host's gets a function of its own, which always leads to it.
constexpr size_t max_host_actions = 32;
std::array<struct sigaction, max_host_actions> host_actions;

template <size_t index>
void on_sigfpe(int /*number*/, siginfo_t* info, void* context) {
  if (step_over_kernel_division(*info, *static_cast<ucontext_t*>(context))) return;
  deliver(host_actions[index], info, context);
}

constexpr auto sigfpe_handlers = []<size_t... indices>(std::index_sequence<indices...>) {
  return std::array{&on_sigfpe<indices>...};
}
(std::make_index_sequence<max_host_actions>());

bool is_ours(const struct sigaction& action) {
  return std::ranges::find(sigfpe_handlers, action.sa_sigaction) != sigfpe_handlers.end();
}

// Returns the action that was replaced.
struct sigaction stand_in_front_of(const struct sigaction& action) {
  static std::mutex mutex;
  static size_t count = 0;
  const std::lock_guard lock(mutex);
  const auto is_same = [&](const struct sigaction& known) {
    return known.sa_handler == action.sa_handler && known.sa_flags == action.sa_flags;
  };
  size_t index = 0;
  while (index < count && !is_same(host_actions[index])) ++index;
  if (index == max_host_actions) return action;
  if (index == count) host_actions[count++] = action;
  struct sigaction ours = action;  // for its mask and its stack
  ours.sa_sigaction = sigfpe_handlers[index];
  ours.sa_flags = (action.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART)) | SA_SIGINFO;
  struct sigaction replaced {};
  sigaction(SIGFPE, &ours, &replaced);
  return replaced;
}

}  // namespace

void survive_kernel_division() {
  struct sigaction now;
  sigaction(SIGFPE, nullptr, &now);
  // signal() puts a handler back without its flags.
  if (is_ours(now) && (now.sa_flags & SA_SIGINFO) == 0) {
    now.sa_flags |= SA_SIGINFO;
    sigaction(SIGFPE, &now, nullptr);
  }
  // Another thread may install a handler between the look and the change, and must not lose it.
  while (!is_ours(now)) {
    const struct sigaction replaced = stand_in_front_of(now);
    if (replaced.sa_handler == now.sa_handler) return;
    now = replaced;
  }
}

}  // namespace kerna

#else

// Other processors do not trap.
void kerna::survive_kernel_division() {}

#endif
