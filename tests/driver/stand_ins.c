// Vendor libraries that are missing, stubs or too old. Nothing here counts as testing CUDA.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "harness.h"

static const char* stand_in(const char* kind) {
  return built_file(formatted("lib/libstand_in_%s.so", kind));
}

// A new folder, in which `name` leads to `target`.
static const char* folder_with(const char* name, const char* target) {
  const char* folder = temp_folder();
  assert_int_equal(symlink(target, formatted("%s/%s", folder, name)), 0);
  return folder;
}

// Prints why CUDA is unavailable, and checks that OpenCL works all the same.
CHILD(do_without_cuda) {
  EXPECT_FAILS(kerna_backend_check(KERNA_BACKEND_CUDA), KERNA_ERROR_UNAVAILABLE);
  const char* reason = formatted("%s", kerna_last_error());
  printf("%s [code %d]\n", reason, kerna_last_driver_code());
  EXPECT_FAILS(kerna_device_find("cuda:0", &(kerna_device){NULL}), KERNA_ERROR_UNAVAILABLE, reason);

  open_tested_device();
  EXPECT_EQUAL(tested.info.backend, KERNA_BACKEND_OPENCL);
  const int64_t count = 2;
  int32_t* host = poisoned(8);
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_zeros(tested.context, KERNA_INT32, 1, &count, NULL, &array));
  ASSERT_OK(kerna_array_to_host(array, host, 8));
  EXPECT_EQUAL(host[1], 0);
}

static const char* reason_with_cuda_in(const char* folder) {
  const char* rest = getenv("LD_LIBRARY_PATH");
  const struct outcome outcome = run_child(
      "do_without_cuda",
      LIST("KERNA_DEVICE", "CUDA_VISIBLE_DEVICES=",
           formatted("LD_LIBRARY_PATH=%s%s%s", folder, rest ? ":" : "", rest ? rest : "")));
  EXPECT_CLEAN(outcome);
  return outcome.out;
}

TEST_ONCE(a_stub_driver_is_reported_and_opencl_still_works) {
  EXPECT_WORDS(reason_with_cuda_in(folder_with("libcuda.so.1", stand_in("stub"))), "stub",
               "install", "[code 34]");
}

TEST_ONCE(a_driver_that_lacks_a_function_is_reported_and_opencl_still_works) {
  EXPECT_WORDS(reason_with_cuda_in(folder_with("libcuda.so.1", stand_in("lacking"))),
               "cuLaunchKernel", "newer");
}

TEST_ONCE(a_driver_that_does_not_load_is_reported_and_opencl_still_works) {
  const char* broken = write_file(formatted("%s/broken", temp_folder()), "not a library", 13);
  EXPECT_WORDS(reason_with_cuda_in(folder_with("libcuda.so.1", broken)), "libcuda.so.1", "install");
}

TEST_ONCE(the_toolkits_unversioned_library_is_never_taken_for_the_driver) {
  EXPECT_WORDS(reason_with_cuda_in(folder_with("libcuda.so", stand_in("stub"))),
               "cannot load|CUDA_ERROR_NO_DEVICE");
}

CHILD(do_without_any_device) {
  uint32_t count = 1;
  kerna_device device = NULL;
  ASSERT_OK(kerna_device_count(&count));
  EXPECT_EQUAL(count, 0);
  EXPECT_FAILS(kerna_backend_check(KERNA_BACKEND_OPENCL), KERNA_ERROR_UNAVAILABLE, "install",
               "pocl");
  const char* names[] = {NULL, "0", "opencl", "opencl:0", "cpu"};
  for (size_t i = 0; i < COUNT(names); ++i) {
    in_case("%s", names[i] ? names[i] : "the default");
    EXPECT_FAILS(kerna_device_find(names[i], &device), KERNA_ERROR_UNAVAILABLE, "install", "pocl");
  }
  EXPECT_FAILS(kerna_device_get(0, &device), KERNA_ERROR_UNAVAILABLE, "install");
}

TEST_ONCE(with_no_opencl_driver_the_list_is_empty_and_asking_says_what_to_install) {
  EXPECT_CLEAN(run_child("do_without_any_device",
                         LIST("KERNA_DEVICE", "CUDA_VISIBLE_DEVICES=", "OCL_ICD_FILENAMES",
                              formatted("OCL_ICD_VENDORS=%s", temp_folder()))));
}

TEST_ONCE(with_no_opencl_loader_it_is_the_same) {
  const char* folder = temp_folder();
  write_file(formatted("%s/libOpenCL.so.1", folder), "not a library", 13);
  EXPECT_CLEAN(run_child("do_without_any_device", LIST("KERNA_DEVICE", "CUDA_VISIBLE_DEVICES=",
                                                       formatted("LD_LIBRARY_PATH=%s", folder))));
}

CHILD(mark_ranges) {
  const char* root = folder_with("lib", folder_with("libnvtx3interop.so.1", stand_in("nvtx")));
  ASSERT_OK(kerna_add_cuda_root(root));
  ASSERT_OK(kerna_range_push("outer"));
  ASSERT_OK(kerna_range_push("inner"));
  for (int i = 0; i < 2; ++i) ASSERT_OK(kerna_range_pop());
  EXPECT_FAILS(kerna_range_pop(), KERNA_ERROR_STATE);
}

TEST_ONCE(ranges_reach_the_nvtx_under_the_callers_root) {
  const struct outcome outcome = run_child("mark_ranges", NULL);
  EXPECT_CLEAN(outcome);
  assert_string_equal(outcome.out, "push outer\npush inner\npop\npop\n");
}
