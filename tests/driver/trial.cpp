#include "trial.hpp"

#include <algorithm>

using stand_in::Fault;

Trial::Trial(kerna_device device, const stand_in::Injection& injection)
    : device_(device), injection_(injection) {
  ASSERT_OK(kerna_device_get_info(device, &info_));
}

int Trial::run(Flow flow, kerna_device device, const stand_in::Injection& injection) {
  stand_in::inject({});
  Trial trial(device, injection);
  try {
    flow(trial);
  } catch (const DeviceGone&) {
    // What it has made so far is released all the same.
  }
  trial.release_down_to(trial.made_before_start_);

  stand_in::heal();
  if (trial.context_) EXPECT_OK(kerna_context_synchronize(trial.context_));
  EXPECT_OK(kerna_device_trim_memory(device));
  for (const auto& check : trial.checks_) check();
  trial.release_down_to(0);
  EXPECT_OK(kerna_device_trim_memory(trial.other_device()));
  EXPECT_OK(kerna_device_trim_memory(device));
  stand_in::finish_cuda_work();

  kerna_memory_info memory{.struct_size = sizeof memory};
  EXPECT_OK(kerna_device_get_memory(device, &memory));
  EXPECT_EQUAL(memory.used_bytes + memory.pooled_bytes + memory.pinned_bytes, 0);
  return trial.failed_calls_;
}

kerna_context Trial::context() {
  if (!context_) context_ = get(kerna_context_create, device_);
  return context_;
}

kerna_device Trial::other_device() const {
  kerna_device first = nullptr;
  ASSERT_OK(kerna_device_find(info_.backend == KERNA_BACKEND_CUDA ? "cuda" : "opencl", &first));
  return first;
}

void Trial::start() {
  made_before_start_ = releases_.size();
  if (injection_.fault == Fault::pool_full) injection_.ballast = pool_a_block();
  stand_in::inject(injection_);
}

// Of a size that no flow asks for. Returns the driver's name for it.
uint64_t Trial::pool_a_block() {
  const int64_t count = 100'000;
  kerna_context context = nullptr;
  kerna_array array = nullptr;
  kerna_native_memory native{.struct_size = sizeof native};
  ASSERT_OK(kerna_context_create(device_, &context));
  const auto earlier = stand_in::ledger;
  ASSERT_OK(kerna_array_empty(context, KERNA_UINT8, 1, &count, nullptr, &array));
  ASSERT_OK(kerna_array_get_native(array, &native));
  ASSERT_OK(kerna_array_release(array));
  ASSERT_OK(kerna_context_release(context));
  // On OpenCL, memory with an address also has a buffer, which Kerna does not show.
  for (const auto& [handle, entry] : stand_in::ledger) {
    if (entry.kind == "cl_mem" && !earlier.contains(handle)) return handle;
  }
  return native.address;
}

void Trial::expect_injected_error(kerna_status status) {
  const stand_in::Refusals refused = stand_in::refusals();
  const std::string message = kerna_last_error();
  ASSERT(!refused.calls.empty(), "a call failed for no reason: %s", message.c_str());
  // The pool tries more than once, and explains a lack of memory in its own words.
  if (status == KERNA_ERROR_OUT_OF_MEMORY && message.find("out of memory") != message.npos) return;
  const bool names_call = std::ranges::any_of(refused.calls, [&](const std::string& call) {
    return stand_in::has_any(message, {call + " gave"});
  });
  const bool has_code = kerna_last_driver_code() == refused.code &&
                        stand_in::has_any(message, {"(" + std::to_string(refused.code) + ")"});
  EXPECT(names_call && has_code && status != KERNA_ERROR_INTERNAL,
         "%s failed with %d, and the error is %s, with the code %d: %s", refused.first.c_str(),
         refused.code, kerna_status_name(status), kerna_last_driver_code(), message.c_str());
}

void Trial::step(const Step& step) {
  const kerna_status status = step();
  stand_in::check_cuda_between_calls();
  if (status == KERNA_OK) return;
  ++failed_calls_;
  expect_injected_error(status);
  EXPECT(injection_.fault != Fault::pool_full || may_run_out_, "the pool was not emptied: %s",
         kerna_last_error());
  if (injection_.fault == Fault::no_memory) EXPECT_EQUAL(status, KERNA_ERROR_OUT_OF_MEMORY);
  if (injection_.fault == Fault::onward) throw DeviceGone{};
  stand_in::heal();
  if (!EXPECT_OK(step())) throw DeviceGone{};
  stand_in::check_cuda_between_calls();
}

void Trial::write_to(std::span<const char> out, const Step& function) {
  const std::vector before(out.begin(), out.end());
  step([&] {
    const kerna_status status = function();
    EXPECT(status == KERNA_OK || std::ranges::equal(out, before), "a failed call wrote its result");
    return status;
  });
}

void Trial::release_down_to(size_t count) {
  for (; releases_.size() > count; releases_.pop_back()) {
    EXPECT_OK(releases_.back()());
    stand_in::check_cuda_between_calls();
  }
}
