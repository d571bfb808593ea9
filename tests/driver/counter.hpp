// An array that launches on the stand-in keep changing, beside what it should hold.
#pragma once

#include "stand_in/stand_in.hpp"

// A test in a process of its own, whose device is the CUDA stand-in.
#define CUDA_CHILD(name)                                                            \
  static void name##_body();                                                        \
  CHILD(name##_child) {                                                             \
    setenv("KERNA_DEVICE", "cuda", 1);                                              \
    open_tested_device();                                                           \
    name##_body();                                                                  \
  }                                                                                 \
  TEST_ONCE(name) { stand_in::run_child_with(KERNA_BACKEND_CUDA, #name "_child"); } \
  static void name##_body()

struct Line {
  int32_t slope, offset;
};

inline uint64_t address_of(kerna_array array) {
  kerna_native_memory memory{.struct_size = sizeof memory};
  ASSERT_OK(kerna_array_get_native(array, &memory));
  return memory.address;
}

inline void* native_of(kerna_stream stream) {
  void* native = nullptr;
  ASSERT_OK(kerna_stream_get_native(stream, &native));
  return native;
}

inline kerna_stream adopt(kerna_stream stream) {
  kerna_stream adopted = nullptr;
  ASSERT_OK(kerna_stream_wrap(tested.context, native_of(stream), &adopted));
  return own_stream(adopted);
}

struct Counter {
  static constexpr int64_t size = 8;

  // Each is made if it is null.
  explicit Counter(kerna_array given = nullptr, kerna_stream queue = nullptr)
      : array(given), stream(queue) {
    if (!array)
      ASSERT_OK(kerna_array_zeros(tested.context, KERNA_INT32, 1, &size, nullptr, &array));
    if (!stream) ASSERT_OK(kerna_stream_create(tested.context, &stream));
    own_array(array);
    own_stream(stream);
    reload();
    sent_before_ = sent_count();
  }

  // Unloads the module, and loads it again.
  void reload() {
    if (apply) ASSERT_OK(kerna_function_release(apply));
    ASSERT_OK(kerna_context_synchronize(tested.context));
    kerna_module module = nullptr;
    ASSERT_OK(
        kerna_module_load(tested.context, "tests/driver/kernels/flows.ptx", nullptr, &module));
    ASSERT_OK(kerna_module_get_function(module, "apply", &apply));
    ASSERT_OK(kerna_module_release(module));
    own_function(apply);
  }

  kerna_status launch(kerna_arg from, kerna_arg to, Line line) const {
    const kerna_launch_config config{
        .struct_size = sizeof config, .grid = {1}, .block = {threads}, .stream = stream};
    const kerna_arg arguments[] = {from, to, kerna_arg_value(KERNA_RECORD, &line, sizeof line)};
    return kerna_launch(apply, &config, arguments, COUNT(arguments));
  }

  void launch(Line line) {
    ASSERT_OK(launch(kerna_arg_array(array), kerna_arg_array(array), line));
    expected = expected * line.slope + line.offset;
    ++launched_;
  }

  // The order of such steps matters, and their sum cannot overflow.
  void launch() { launch({-1, static_cast<int32_t>(random_between(-999, 999))}); }

  // True only while no other Counter launches.
  bool is_holding() const { return sent_count() - sent_before_ < launched_; }

  void expect_right() {
    int32_t values[size];
    ASSERT_OK(kerna_array_to_host(array, values, sizeof values));
    EXPECT_EQUAL(values[0], expected);
    sent_before_ = sent_count();
    launched_ = 0;
  }

  kerna_array array;
  kerna_stream stream;
  kerna_function apply = nullptr;
  uint64_t threads = size;
  int32_t expected = 0;

 private:
  static int64_t sent_count() {
    return stand_in::call_count("cuLaunchKernelEx") +
           stand_in::call_count("cuGraphExecKernelNodeSetParams");
  }

  int64_t launched_ = 0;
  int64_t sent_before_ = 0;
};

inline kerna_array wrap(kerna_array owner, kerna_stream home) {
  const kerna_foreign_memory memory{
      .struct_size = sizeof memory, .address = address_of(owner), .home = home};
  kerna_array array = nullptr;
  ASSERT_OK(kerna_array_wrap(tested.context, KERNA_INT32, 1, &Counter::size, &memory, &array));
  return own_array(array);
}
