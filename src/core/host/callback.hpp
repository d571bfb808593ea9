// Host callbacks on a stream.
//
// A driver calls back on a thread of its own, where it may not itself be called. But a garbage
// collector that runs in the user's function can free anything, of any library. So the function
// runs on a thread of Kerna's, while the driver holds the stream. There Kerna refuses what could
// wait for that stream, and puts off what a release would destroy.
#pragma once

#include <kerna/kerna.h>

#include <atomic>
#include <span>

namespace kerna {

class Array;
class Device;
class Stream;

struct HostFunction {
  kerna_callback callback;
  void* data;
  kerna_deleter deleter;
};

// It counts as a write to the arrays.
void call_on_stream(Stream& stream, const HostFunction& function,
                    std::span<const Array* const> arrays);

// Fails with what the device's callbacks have returned since the last call.
void deliver_callback_failures(const Device& device);

// Skips all later callbacks, and waits a while for one that is running.
void stop_callbacks();

// On any thread. It is quicker to read than the thread's own state.
extern std::atomic<bool> is_callback_running;
bool is_callback_thread();

inline bool is_in_callback() {
  return is_callback_running.load(std::memory_order_relaxed) && is_callback_thread();
}

}  // namespace kerna
