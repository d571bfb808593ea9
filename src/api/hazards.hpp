// Hazard pointers, for the handles of a launch.
//
// One thread may release a handle while another launches with it, and the object must last until
// that launch returns. Other calls count a reference to each handle, at two atomic operations each,
// which is too slow for a launch with many arguments. So a launch announces all its handles in a
// list of its thread's own, with one atomic operation, and only then looks them up. A release does
// the reverse: it ends the handle, and then searches every thread's list. So either the launch
// finds the handle ended, or the release finds it announced and leaves the object to be destroyed
// later.
#pragma once

#include <kerna/kerna.h>

#include <array>
#include <atomic>
#include <span>

namespace kerna::api {

class Hazards {
 public:
  // While it lives, Slot::peek() is safe for these handles.
  class Announcement {
   public:
    Announcement(kerna_function function, kerna_stream stream, std::span<const kerna_arg> args)
        : list_(own_ ? *own_ : adopt()) {
      size_t count = 0;
      const auto add = [&](const void* handle) {
        list_.handles_[count++].store(handle, std::memory_order_release);
      };
      add(function);
      add(stream);
      for (const kerna_arg& arg : args) add(arg.pointer);
      list_.count_.exchange(count);
    }
    Announcement(const Announcement&) = delete;
    Announcement& operator=(const Announcement&) = delete;
    ~Announcement() { list_.count_.store(0, std::memory_order_release); }

   private:
    Hazards& list_;
  };

  // Call after ending the handle: a launch that announces it later then finds it ended.
  static bool is_announced(const void* handle);

 private:
  static Hazards& adopt();

  // Lists are never freed, but pass from a thread that has ended to a new one.
  static inline std::atomic<Hazards*> first_ = nullptr;
  static inline constinit thread_local Hazards* own_ = nullptr;

  Hazards* next_ = nullptr;
  std::atomic<bool> is_owned_ = true;
  std::atomic<size_t> count_ = 0;
  std::array<std::atomic<const void*>, KERNA_MAX_ARGS + 2> handles_;
};

}  // namespace kerna::api
