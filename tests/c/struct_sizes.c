// Structs that may grow: a program built with another version of the header must still work.
#include <string.h>

#include "fixtures.h"

static kerna_status make_with(const void* options, kerna_array* out) {
  return kerna_array_empty(tested.context, KERNA_INT32, SHAPE(2, 3), options, out);
}

TEST_ONCE(an_all_zero_struct_of_options_means_the_defaults) {
  kerna_array array = NULL;
  ASSERT_OK(make_with(&(kerna_array_options){0}, &array));
  EXPECT_EQUAL(info_of(own_array(array)).order, KERNA_ROW_MAJOR);
  new_texture(array, &(kerna_texture_options){0});
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_load(tested.context, vadd_path(), &(kerna_module_options){0}, &module));
  own_module(module);
}

TEST_ONCE(options_without_their_size_are_not_silently_ignored) {
  kerna_array array = new_ints(4, 0);
  EXPECT_FAILS(make_with(&(kerna_array_options){.order = KERNA_COLUMN_MAJOR}, &(kerna_array){NULL}),
               KERNA_ERROR_VALUE, "struct_size");
  EXPECT_FAILS(kerna_texture_create(array, &(kerna_texture_options){.edge = KERNA_EDGE_BORDER},
                                    &(kerna_texture){NULL}),
               KERNA_ERROR_VALUE, "struct_size");
  EXPECT_FAILS(
      kerna_launch(kernel("basic", "divide"), &(kerna_launch_config){.grid = {1}, .block = {1}},
                   ARGS(kerna_arg_array(array), kerna_arg_int(1), kerna_arg_int(1))),
      KERNA_ERROR_VALUE, "struct_size");
}

TEST_ONCE(a_result_without_its_size_is_refused) {
  EXPECT_FAILS(kerna_device_get_info(tested.device, &(kerna_device_info){0}), KERNA_ERROR_VALUE,
               "struct_size");
  EXPECT_FAILS(kerna_array_get_info(new_ints(1, 0), &(kerna_array_info){0}), KERNA_ERROR_VALUE,
               "struct_size");
}

TEST_ONCE(longer_options_work_unless_they_ask_for_something_new) {
  struct {
    kerna_array_options known;
    uint64_t added;
  } newer = {{sizeof newer, KERNA_COLUMN_MAJOR}, 0};
  kerna_array array = NULL;
  ASSERT_OK(make_with(&newer, &array));
  EXPECT_EQUAL(info_of(own_array(array)).order, KERNA_COLUMN_MAJOR);
  newer.added = 1;
  EXPECT_FAILS(make_with(&newer, &array), KERNA_ERROR_UNSUPPORTED, "newer");
}

TEST_ONCE(a_size_that_was_left_uninitialised_is_refused) {
  EXPECT_FAILS(make_with(poisoned(sizeof(kerna_array_options)), &(kerna_array){NULL}),
               KERNA_ERROR_VALUE, "struct_size");
  EXPECT_FAILS(kerna_device_get_info(tested.device, poisoned(sizeof(kerna_device_info))),
               KERNA_ERROR_VALUE, "struct_size");
}

TEST_ONCE(shorter_options_get_defaults_for_the_rest) {
  const kerna_array_options whole = {offsetof(kerna_array_options, item_bytes), KERNA_COLUMN_MAJOR};
  const void* older = memcpy(poisoned(whole.struct_size), &whole, whole.struct_size);
  kerna_array array = NULL;
  ASSERT_OK(make_with(older, &array));
  EXPECT_EQUAL(info_of(own_array(array)).order, KERNA_COLUMN_MAJOR);
}

TEST_ONCE(a_launch_of_release_1_0_has_no_attributes) {
  kerna_array in = new_ints(BLOCK, 3), out = new_ints(BLOCK, 0);
  const kerna_launch_config whole = {
      .struct_size = offsetof(kerna_launch_config, cluster), .grid = {1}, .block = {BLOCK}};
  const void* older = memcpy(poisoned(sizeof whole), &whole, whole.struct_size);
  EXPECT_OK(kerna_launch(
      kernel("basic", "offset"), older,
      ARGS(kerna_arg_array(in), kerna_arg_array(out), kerna_arg_int(4), kerna_arg_int(BLOCK))));
  EXPECT_ALL(out, 7);
}

TEST_ONCE(a_shorter_result_is_not_overrun) {
  kerna_device_info* info = poisoned(sizeof *info);
  const size_t known = offsetof(kerna_device_info, backend);
  info->struct_size = known;
  ASSERT_OK(kerna_device_get_info(tested.device, info));
  assert_string_equal(info->driver, tested.info.driver);
  EXPECT_EQUAL(info->struct_size, known);
  EXPECT_BYTES((char*)info + known, poisoned(sizeof *info), sizeof *info - known);
}

TEST_ONCE(the_size_of_a_pointer_is_not_taken_for_a_structs) {
  // On the heap, where a sanitizer sees an access past its end.
  uint64_t* only_the_size = poisoned(sizeof(uint64_t));
  *only_the_size = sizeof(uint64_t);
  EXPECT_FAILS(make_with(only_the_size, &(kerna_array){NULL}), KERNA_ERROR_VALUE, "struct_size");
  EXPECT_FAILS(kerna_device_get_info(tested.device, (void*)only_the_size), KERNA_ERROR_VALUE,
               "struct_size");
}

TEST_ONCE(a_longer_result_gets_all_that_is_known) {
  struct {
    kerna_device_info known;
    uint64_t added;
  } newer = {{sizeof newer}, 0};
  ASSERT_OK(kerna_device_get_info(tested.device, &newer.known));
  EXPECT_EQUAL(newer.known.max_texture[2], tested.info.max_texture[2]);
  EXPECT_EQUAL(newer.added, 0);
}
