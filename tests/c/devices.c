// Listing, naming and describing devices, and their contexts.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "raw_driver.h"

static kerna_device_info describe(kerna_device device) {
  kerna_device_info info = {.struct_size = sizeof info};
  ASSERT_OK(kerna_device_get_info(device, &info));
  return info;
}

static kerna_device found(const char* name) {
  kerna_device device = NULL;
  ASSERT_OK(kerna_device_find(name, &device));
  return device;
}

static kerna_device listed(uint32_t index) {
  kerna_device device = NULL;
  ASSERT_OK(kerna_device_get(index, &device));
  return device;
}

static uint32_t device_count(void) {
  uint32_t count = 0;
  ASSERT_OK(kerna_device_count(&count));
  return count;
}

static int64_t attribute(int32_t code) {
  int64_t value = -1;
  ASSERT_OK(kerna_device_get_attribute(tested.device, code, &value));
  return value;
}

TEST_ONCE(the_list_has_cuda_gpus_then_opencl_gpus_then_cpus) {
  int last_rank = 0;
  uint32_t ordinals[3] = {0};
  for (uint32_t index = 0; index < device_count(); ++index) {
    const kerna_device_info info = describe(listed(index));
    const int rank = info.backend == KERNA_BACKEND_CUDA ? 0 : 1 + (int)info.is_cpu;
    EXPECT(rank >= last_rank, "%s is listed too late", info.id);
    EXPECT_EQUAL(info.ordinal, ordinals[info.backend]++);
    assert_ptr_equal(found(formatted("%u", index)), listed(index));
    if (info.is_cpu && rank > last_rank) assert_ptr_equal(found("cpu"), listed(index));
    last_rank = rank;
  }
  EXPECT_FAILS(kerna_device_get(device_count(), &(kerna_device){NULL}), KERNA_ERROR_INDEX,
               "device");
}

TEST(a_device_is_found_by_its_id) {
  const char* backend = tested.is_cuda ? "cuda" : "opencl";
  assert_string_equal(tested.info.id, formatted("%s:%u", backend, tested.info.ordinal));
  assert_ptr_equal(found(tested.info.id), tested.device);
  assert_ptr_equal(found(backend), found(formatted("%s:0", backend)));
  ASSERT_OK(kerna_backend_check(tested.info.backend));
}

TEST_ONCE(a_name_that_is_no_devices_is_refused) {
  const char* names[] = {"metal",
                         "opencl:99",
                         "opencl:-1",
                         "opencl:",
                         "opencl:0x",
                         "opencl:0:0",
                         "-1",
                         "0.5",
                         "18446744073709551616",
                         "opencl:4294967296"};
  for (size_t i = 0; i < COUNT(names); ++i) {
    in_case("%s", names[i]);
    kerna_device device = NULL;
    EXPECT_FAILS(kerna_device_find(names[i], &device), KERNA_ERROR_NOT_FOUND, names[i], "opencl:0");
    assert_null(device);
  }
  EXPECT_FAILS(kerna_device_find("99", &(kerna_device){NULL}), KERNA_ERROR_NOT_FOUND, "99",
               "opencl:0");
  EXPECT_FAILS(kerna_backend_check(7), KERNA_ERROR_VALUE, "7");
}

CHILD(print_default_device) {
  kerna_device device = NULL;
  fputs(kerna_device_find(NULL, &device) == KERNA_OK ? describe(device).id : kerna_last_error(),
        stdout);
}

TEST_ONCE(the_environment_names_the_default_device) {
  const char* last = describe(listed(device_count() - 1)).id;
  const struct outcome named =
      run_child("print_default_device", LIST(formatted("KERNA_DEVICE=%s", last)));
  EXPECT_CLEAN(named);
  assert_string_equal(named.out, last);
  assert_string_equal(run_child("print_default_device", LIST("KERNA_DEVICE")).out,
                      describe(listed(0)).id);
  EXPECT_WORDS(run_child("print_default_device", LIST("KERNA_DEVICE=abacus")).out, "KERNA_DEVICE",
               "abacus");
}

static bool is_loaded(const char* library) { return dlopen(library, RTLD_NOW | RTLD_NOLOAD); }

CHILD(ask_for_cuda) {
  EXPECT(*kerna_version() && !is_loaded("libcuda.so.1"), "loading Kerna opened CUDA");
  if (kerna_device_find("cuda:0", &(kerna_device){NULL}) == KERNA_OK) {
    open_tested_device();
    EXPECT_ALL(new_ints(8, 1), 1);
  }
  EXPECT(!is_loaded("libOpenCL.so.1"), "asking for CUDA opened OpenCL");
  ASSERT_OK(kerna_backend_check(KERNA_BACKEND_OPENCL));
  EXPECT(is_loaded("libOpenCL.so.1"), "this test cannot see the loader");
}

TEST_ONCE(asking_for_cuda_never_opens_opencl) {
  EXPECT_CLEAN(run_child("ask_for_cuda", LIST("KERNA_DEVICE=cuda:0")));
}

// The plain numbers are values of CUdevice_attribute.
TEST(the_description_agrees_with_the_drivers_attributes) {
  const kerna_device_info info = tested.info;
  EXPECT(*info.name && *info.driver, "the device or its driver has no name");
  EXPECT_EQUAL(info.compute_units, attribute(tested.is_cuda ? 16 : CL_DEVICE_MAX_COMPUTE_UNITS));
  EXPECT_EQUAL(info.max_block_threads,
               attribute(tested.is_cuda ? 1 : CL_DEVICE_MAX_WORK_GROUP_SIZE));
  EXPECT_EQUAL(info.max_shared_bytes, attribute(tested.is_cuda ? 97 : CL_DEVICE_LOCAL_MEM_SIZE));
  EXPECT_EQUAL(info.max_constant_bytes,
               attribute(tested.is_cuda ? 9 : CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE));
  if (tested.is_cuda) {
    EXPECT_EQUAL(info.warp_size, attribute(10));
    EXPECT_EQUAL(info.capability_major, attribute(75));
    EXPECT_EQUAL(info.capability_minor, attribute(76));
    for (int axis = 0; axis < 3; ++axis) {
      EXPECT_EQUAL(info.max_block[axis], attribute(2 + axis));
      EXPECT_EQUAL(info.max_grid[axis], attribute(5 + axis));
    }
  } else {
    char name[256] = "";
    ASSERT_DRIVER(CL(clGetDeviceInfo)(info.native, CL_DEVICE_NAME, sizeof name, name, NULL));
    EXPECT_WORDS(name, info.name);
    EXPECT_EQUAL(info.memory_bytes, attribute(CL_DEVICE_GLOBAL_MEM_SIZE));
    EXPECT_EQUAL(info.is_cpu, (attribute(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0);
  }
  assert_in_range(info.max_allocation_bytes, 128 * MIB, info.memory_bytes);
  assert_true(info.warp_size >= 1 && info.capability_major >= 1);
  assert_true(info.is_cpu || !info.shares_host_memory);
  assert_true(info.formats >> (tested.is_cuda ? KERNA_FORMAT_CUDA : KERNA_FORMAT_OPENCL) & 1);
}

TEST(an_attribute_that_is_not_a_number_is_refused) {
  need_opencl();
  int64_t value = 5;
  EXPECT(kerna_device_get_attribute(tested.device, CL_DEVICE_EXTENSIONS, &value) != KERNA_OK,
         "a list of extensions was read as a number");
  EXPECT_EQUAL(value, 5);
}

TEST(a_devices_contexts_share_one_native_context_but_not_a_stream) {
  kerna_context other = new_context();
  kerna_device device = NULL;
  ASSERT_OK(kerna_context_get_device(other, &device));
  assert_ptr_equal(device, tested.device);
  void* native = NULL;
  ASSERT_OK(kerna_context_get_native(other, &native));
  assert_ptr_equal(native, native_context());
  kerna_stream stream = NULL;
  ASSERT_OK(kerna_context_get_stream(other, &stream));
  assert_ptr_not_equal(native_stream(own_stream(stream)), native_stream(default_stream()));
}

TEST(the_default_context_is_the_same_behind_each_handle) {
  void* streams[2];
  for (size_t i = 0; i < COUNT(streams); ++i) {
    kerna_context context = NULL;
    kerna_stream stream = NULL;
    ASSERT_OK(kerna_device_get_context(tested.device, &context));
    ASSERT_OK(kerna_context_get_stream(context, &stream));
    streams[i] = native_stream(own_stream(stream));
    ASSERT_OK(kerna_context_release(context));
  }
  assert_ptr_equal(streams[0], streams[1]);
}

TEST(arrays_functions_and_streams_of_different_contexts_work_together) {
  kerna_array array = NULL;
  kerna_stream stream = NULL;
  ASSERT_OK(kerna_array_zeros(new_context(), KERNA_INT32, SHAPE(100), NULL, &array));
  ASSERT_OK(kerna_stream_create(new_context(), &stream));
  offset(own_array(array), array, 3, NULL);
  offset(array, array, 4, own_stream(stream));
  EXPECT_ALL(array, 7);
}

CHILD(mix_two_devices) {
  open_tested_device();
  kerna_array own = new_ints(BLOCK, 1);
  kerna_array own_floats = new_array(KERNA_FLOAT32, SHAPE(4));
  kerna_stream stream = new_stream();
  kerna_function function = kernel("basic", "offset");
  kerna_texture texture = new_texture(own_floats, NULL);
  ASSERT_OK(kerna_graph_begin(stream));
  kerna_graph graph = ended_graph(stream);

  kerna_device other = listed(listed(0) == tested.device ? 1 : 0);
  const char* id = describe(other).id;
  kerna_context context = NULL;
  kerna_array array = NULL;
  kerna_array floats = NULL;
  kerna_stream foreign = NULL;
  ASSERT_OK(kerna_context_create(other, &context));
  ASSERT_OK(kerna_array_zeros(context, KERNA_INT32, SHAPE(BLOCK), NULL, &array));
  ASSERT_OK(kerna_array_zeros(context, KERNA_FLOAT32, SHAPE(4), NULL, &floats));
  ASSERT_OK(kerna_stream_create(context, &foreign));

#define EXPECT_OTHER_DEVICE(call) EXPECT_FAILS(call, KERNA_ERROR_VALUE, id, tested.info.id)
  EXPECT_OTHER_DEVICE(launch_offset(function, array, own, 1, NULL));
  EXPECT_OTHER_DEVICE(launch_offset(function, own, own, 1, foreign));
  EXPECT_OTHER_DEVICE(kerna_launch(
      function, ONE_THREAD,
      ARGS(kerna_arg_unchecked(array), kerna_arg_array(own), kerna_arg_int(1), kerna_arg_int(1))));
  EXPECT_OTHER_DEVICE(kerna_array_copy(own, own, foreign));
  EXPECT_OTHER_DEVICE(kerna_array_fill(own, kerna_arg_int(2), foreign));
  EXPECT_OTHER_DEVICE(kerna_array_read(own, poisoned(4 * BLOCK), NULL, foreign, KERNA_FOREVER));
  EXPECT_OTHER_DEVICE(kerna_array_write(own, poisoned(4 * BLOCK), NULL, foreign, KERNA_FOREVER));
  EXPECT_OTHER_DEVICE(kerna_stream_use_array(stream, array));
  EXPECT_OTHER_DEVICE(kerna_stream_wait_stream(stream, foreign));
  EXPECT_OTHER_DEVICE(kerna_stream_wait_event(stream, recorded_event(foreign)));
  EXPECT_OTHER_DEVICE(
      kerna_event_elapsed(recorded_event(stream), recorded_event(foreign), &(double){0}));
  EXPECT_OTHER_DEVICE(kerna_graph_launch(graph, foreign));
  EXPECT_OTHER_DEVICE(kerna_texture_copy(texture, floats, NULL));
  EXPECT_OTHER_DEVICE(kerna_blas_axpy(1, floats, own_floats, NULL));
  EXPECT_ALL(own, 1);
  EXPECT_ALL(array, 0);
}

TEST(objects_of_another_device_are_refused_naming_both) {
  EXPECT_CLEAN(run_child("mix_two_devices", LIST("POCL_DEVICES=pthread basic")));
}
