// One run of a flow, with a check on each of its calls, whether or not the driver fails in it.
#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <tuple>
#include <vector>

#include "stand_in/stand_in.hpp"

class Trial {
 public:
  using Flow = void (*)(Trial&);
  using Step = std::function<kerna_status()>;

  // Returns how many of its calls failed. Leaves nothing of the flow's alive or pooled.
  static int run(Flow flow, kerna_device device, const stand_in::Injection& injection = {});

  // Checks that the thread's last error is what the injected failure should give.
  static void expect_injected_error(kerna_status status);

  const kerna_device_info& device() const { return info_; }
  kerna_device device_handle() const { return device_; }
  kerna_context context();
  // The first of the same driver.
  kerna_device other_device() const;

  // The driver fails only from here on. What was made before outlasts the flow's work.
  void start();

  // After one failure, the step must succeed when repeated. With a device that has gone, the flow
  // ends there.
  void step(const Step& step);

  template <class... Parameters>
  void call(kerna_status (*function)(Parameters...),
            std::type_identity_t<Parameters>... arguments) {
    step([&] { return function(arguments...); });
  }

  // For a function whose last parameter is its result. Handles are released when the flow ends.
  template <class... Parameters, class... Arguments>
  auto get(kerna_status (*function)(Parameters...), Arguments... arguments) {
    using Last = std::tuple_element_t<sizeof...(Arguments), std::tuple<Parameters...>>;
    return result_of<std::remove_pointer_t<Last>>(
        [&](Last out) { return function(arguments..., out); });
  }

  template <class Out>
  Out result_of(const std::function<kerna_status(Out*)>& function) {
    Out out;
    std::memset(static_cast<void*>(&out), POISON, sizeof(Out[1]));
    if constexpr (requires { out.struct_size; }) out.struct_size = sizeof out;
    write_to({reinterpret_cast<const char*>(&out), sizeof(Out[1])}, [&] { return function(&out); });
    if constexpr (requires { release(out); }) own([out] { return release(out); });
    return out;
  }

  // From here on, a call may find no memory though the pool has some.
  void allow_running_out() { may_run_out_ = true; }

  // Runs once the driver works again and all work has ended.
  void finally(std::function<void()> check) { checks_.push_back(std::move(check)); }

 private:
  struct DeviceGone {};

  Trial(kerna_device device, const stand_in::Injection& injection);

#define RELEASE(kind) \
  static kerna_status release(kerna_##kind handle) { return kerna_##kind##_release(handle); }
  RELEASE(array)
  RELEASE(context)
  RELEASE(event)
  RELEASE(function)
  RELEASE(graph)
  RELEASE(module)
  RELEASE(stream)
  RELEASE(tensor_map)
  RELEASE(texture)
#undef RELEASE

  void write_to(std::span<const char> out, const Step& step);
  void own(Step release) { releases_.push_back(std::move(release)); }
  void release_down_to(size_t count);
  uint64_t pool_a_block();

  const kerna_device device_;
  kerna_device_info info_{.struct_size = sizeof info_};
  stand_in::Injection injection_;
  kerna_context context_ = nullptr;
  std::vector<Step> releases_;
  size_t made_before_start_ = 0;
  std::vector<std::function<void()>> checks_;
  int failed_calls_ = 0;
  bool may_run_out_ = false;
};
