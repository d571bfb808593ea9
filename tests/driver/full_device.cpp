// Memory that really runs out. Filling a whole GPU would starve whatever runs beside this, so it is
// done only with KERNA_TEST_FILL_GPU=1.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "flows.hpp"

namespace {

constexpr int64_t mebibyte = 1 << 20;

kerna_memory_info memory_now() {
  kerna_memory_info memory{.struct_size = sizeof memory};
  ASSERT_OK(kerna_device_get_memory(tested.device, &memory));
  return memory;
}

// Takes arrays, ever smaller, until there is no room for a mebibyte. Each ends in its own number,
// so a driver that finds the memory only at its first use must do so now.
std::vector<kerna_array> take_all_memory() {
  std::vector<kerna_array> ends;
  for (auto bytes = static_cast<int64_t>(tested.info.max_allocation_bytes / 2);
       bytes >= mebibyte;) {
    kerna_array array = nullptr;
    const kerna_status status =
        kerna_array_empty(tested.context, KERNA_UINT8, 1, &bytes, nullptr, &array);
    if (status != KERNA_OK) {
      EXPECT_FAILS(status, KERNA_ERROR_OUT_OF_MEMORY, "out of memory", tested.info.id, "release");
      bytes /= 4;
      continue;
    }
    const auto number = static_cast<uint8_t>(ends.size());
    ASSERT_OK(kerna_array_select(array, 0, bytes - 1, &ends.emplace_back()));
    ASSERT_OK(kerna_array_release(array));
    ASSERT_OK(kerna_array_upload(ends.back(), &number, 1));
  }
  return ends;
}

// Nothing was lost; and the memory goes to the pool, not to the driver.
void release_to_pool(const std::vector<kerna_array>& ends) {
  for (size_t i = 0; i < ends.size(); ++i) {
    uint8_t number = POISON;
    EXPECT_OK(kerna_array_to_host(ends[i], &number, 1));
    EXPECT_EQUAL(number, i % 256);
    ASSERT_OK(kerna_array_release(ends[i]));
  }
}

// Each flow then starts on a device whose memory is all in the pool.
void exhaust_and_recover() {
  for (const Flow& flow : flows()) {
    if (!flow.runs_on(tested.info)) continue;
    in_case("%s", flow.name);
    const std::vector<kerna_array> ends = take_all_memory();
    const kerna_memory_info full = memory_now();
    EXPECT(full.used_bytes > full.limit_bytes / 2, "memory ran out early");
    release_to_pool(ends);
    Trial::run(flow.run, tested.device);
    if (&flow != flows().data()) continue;
    std::printf("%s ran out at %lld of %lld MiB\n", tested.info.id,
                static_cast<long long>(full.used_bytes / mebibyte),
                static_cast<long long>(tested.info.memory_bytes / mebibyte));
  }
}

void expect_child_passes(const char* child, const char* variable) {
  const char* const environment[] = {variable, nullptr};
  const outcome ended = run_child(child, environment);
  if (EXPECT_CLEAN(ended)) std::fputs(ended.out, stdout);
}

// Each thread has a large array of its own, for which CUDA reserves gigabytes at the launch.
constexpr std::string_view greedy_ptx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry greedy(.param .u64 out, .param .u64 place) {
  .local .align 4 .b8 room[16384];
  .reg .u64 %out, %place, %room;
  .reg .u32 %value;
  ld.param.u64 %out, [out];
  ld.param.u64 %place, [place];
  mov.u64 %room, room;
  add.u64 %place, %room, %place;
  st.local.u32 [%place], 41;
  ld.local.u32 %value, [%room+4096];
  st.global.u32 [%out], %value;
  ret;
})";

void launch_with_the_pool_full() {
  in_case("a kernel with much local memory");
  kerna_module module = nullptr;
  kerna_function greedy = nullptr;
  kerna_array out = nullptr;
  ASSERT_OK(
      kerna_module_compile(tested.context, greedy_ptx.data(), greedy_ptx.size(), nullptr, &module));
  ASSERT_OK(kerna_module_get_function(module, "greedy", &greedy));
  ASSERT_OK(kerna_array_zeros(tested.context, KERNA_INT32, 0, nullptr, nullptr, &out));
  const kerna_launch_config config{.struct_size = sizeof config, .grid = {1}, .block = {1}};
  const kerna_arg arguments[] = {kerna_arg_array(out), kerna_arg_int(4096)};
  const std::vector<kerna_array> ends = take_all_memory();
  EXPECT_FAILS(kerna_launch(greedy, &config, arguments, 2), KERNA_ERROR_OUT_OF_MEMORY, "greedy");
  release_to_pool(ends);
  int32_t value = 0;
  ASSERT_OK(kerna_launch(greedy, &config, arguments, 2));
  ASSERT_OK(kerna_array_to_host(out, &value, sizeof value));
  EXPECT_EQUAL(value, 41);
}

// cuBLAS takes memory when it starts, and again for each kernel that it loads.
void multiply_with_the_pool_full() {
  const int64_t shape[] = {64, 64};
  for (const kerna_dtype dtype : {KERNA_FLOAT32, KERNA_FLOAT64}) {
    in_case("BLAS in %s", kerna_dtype_name(dtype));
    kerna_array twos = nullptr;
    kerna_array product = nullptr;
    for (kerna_array* array : {&twos, &product}) {
      ASSERT_OK(kerna_array_empty(tested.context, dtype, 2, shape, nullptr, array));
      ASSERT_OK(kerna_array_fill(*array, kerna_arg_int(2), nullptr));
    }
    release_to_pool(take_all_memory());
    ASSERT_OK(kerna_blas_matmul(1, twos, twos, 1, product, nullptr));
    const auto expect_product = [&]<class Number>(std::vector<Number> found) {
      ASSERT_OK(kerna_array_to_host(product, found.data(), found.size() * sizeof(Number)));
      EXPECT_EQUAL(std::ranges::count(found, 64 * 4 + 2), found.size());
    };
    dtype == KERNA_FLOAT32 ? expect_product(std::vector<float>(64 * 64))
                           : expect_product(std::vector<double>(64 * 64));
  }
}

}  // namespace

CHILD(exhaust_the_limit) {
  open_tested_device();
  ASSERT_OK(kerna_device_set_memory_limit(tested.device, 64 * mebibyte));
  exhaust_and_recover();
}

CHILD(exhaust_the_device) {
  open_tested_device();
  exhaust_and_recover();
  if (!tested.is_cuda) return;
  launch_with_the_pool_full();
  multiply_with_the_pool_full();
}

TEST(every_flow_works_after_arrays_have_reached_the_limit) {
  expect_child_passes("exhaust_the_limit", nullptr);
}

TEST(every_flow_works_after_arrays_have_filled_the_device) {
  if (is_sanitized) skip_because("the sanitizer takes long over so much memory");
  if (!tested.info.is_cpu && !std::getenv("KERNA_TEST_FILL_GPU")) {
    skip_because("it fills the GPU; set KERNA_TEST_FILL_GPU=1");
  }
  expect_child_passes("exhaust_the_device", "POCL_MEMORY_LIMIT=1");
}
