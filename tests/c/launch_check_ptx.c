// The launch check where less is known: plain PTX, cubins, and signatures declared at lookup.
#include <string.h>

#include "raw_driver.h"

static const char plain_path[] = "tests/c/kernels/plain.ptx";

static kerna_module plain_ptx(void) {
  if (!(tested.info.formats >> KERNA_FORMAT_PTX & 1)) skip_because("this device does not load PTX");
  return new_module(plain_path);
}

// The driver's linker makes a cubin for this very GPU.
static kerna_module plain_cubin(void) {
  need_cuda();
  enum { ptx_input = 1 };
  const char* ptx = read_file(plain_path, NULL);
  void* link = NULL;
  void* cubin = NULL;
  size_t bytes = 0;
  ASSERT_IN_CONTEXT(CU(cuLinkCreate_v2)(0, NULL, NULL, &link));
  ASSERT_IN_CONTEXT(
      CU(cuLinkAddData_v2)(link, ptx_input, ptx, strlen(ptx) + 1, "plain", 0, NULL, NULL));
  ASSERT_IN_CONTEXT(CU(cuLinkComplete)(link, &cubin, &bytes));
  const char* path = write_file(formatted("%s/plain.cubin", temp_folder()), cubin, bytes);
  ASSERT_IN_CONTEXT(CU(cuLinkDestroy)(link));
  return new_module(path);
}

static kerna_function declared(kerna_module module, const char* name, const char* parameters) {
  kerna_function function = NULL;
  ASSERT_OK(kerna_module_declare_function(module, name, parameters, &function));
  return own_function(function);
}

static kerna_arg three_floats(void) {
  return kerna_arg_array(uploaded((float[]){1, 2, 3}, KERNA_FLOAT32, SHAPE(3)));
}

static kerna_arg three_doubles(void) { return kerna_arg_array(new_array(KERNA_FLOAT64, SHAPE(3))); }

// A launch that passes must double the three floats.
static kerna_status scale(kerna_function function, kerna_arg in, kerna_arg factor, kerna_arg n) {
  kerna_array out = new_array(KERNA_FLOAT32, SHAPE(3));
  const kerna_status status = kerna_launch(function, CONFIG(.grid = {1}, .block = {BLOCK}),
                                           ARGS(in, kerna_arg_array(out), factor, n));
  EXPECT_BYTES(downloaded(out), status == KERNA_OK ? ((float[]){2, 4, 6}) : poisoned(12), 12);
  return status;
}

static void expect_checked_in_full(kerna_function function) {
  const kerna_arg two = kerna_arg_int(2);
  const kerna_arg three = kerna_arg_int(3);
  EXPECT_OK(scale(function, three_floats(), two, three));
  EXPECT_FAILS(scale(function, three_doubles(), two, three), KERNA_ERROR_TYPE, "float32",
               "float64");
  EXPECT_FAILS(scale(function, two, two, three), KERNA_ERROR_TYPE, "argument 1", "array");
  EXPECT_FAILS(scale(function, three_floats(), two, kerna_arg_uint(1U << 31)), KERNA_ERROR_VALUE,
               "argument 4", "2147483648");
}

TEST(plain_ptx_is_checked_for_count_kind_and_width) {
  kerna_function function = function_in(plain_ptx(), "scale");
  const kerna_arg in = three_floats();
  const kerna_arg two = kerna_arg_int(2);
  const kerna_arg three = kerna_arg_int(3);
  EXPECT_OK(scale(function, in, two, three));
  EXPECT_OK(scale(function, in, kerna_arg_float(2), VALUE(KERNA_INT64, int64_t, 3)));
  EXPECT_FAILS(kerna_launch(function, ONE_THREAD, ARGS(in, in)), KERNA_ERROR_TYPE, "scale", "4",
               "2");
  EXPECT_FAILS(scale(function, two, two, three), KERNA_ERROR_TYPE, "argument 1", "array");
  EXPECT_FAILS(scale(function, in, in, three), KERNA_ERROR_TYPE, "argument 3", "array");
  EXPECT_FAILS(scale(function, in, two, in), KERNA_ERROR_TYPE, "argument 4", "array");
  EXPECT_FAILS(scale(function, in, two, kerna_arg_int((int64_t)1 << 40)), KERNA_ERROR_VALUE,
               "argument 4");
  EXPECT_FAILS(scale(function, kerna_arg_array(sliced(new_ints(6, 0), 0, 0, 3, 2)), two, three),
               KERNA_ERROR_VALUE, "contiguous");
}

TEST(plain_ptx_refuses_only_what_is_surely_wrong) {
  kerna_module module = plain_ptx();
  // PTX does not keep an integer's sign. As an int this is negative, so nothing is written.
  const kerna_arg in = three_floats();
  EXPECT_OK(kerna_launch(function_in(module, "scale"), CONFIG(.grid = {1}, .block = {BLOCK}),
                         ARGS(in, in, kerna_arg_int(2), kerna_arg_uint(UINT32_MAX))));

  kerna_function keep_address = function_in(module, "keep_address");
  kerna_array out = new_array(KERNA_UINT64, SHAPE(1));
  ASSERT_OK(kerna_launch(keep_address, ONE_THREAD, ARGS(kerna_arg_array(out), kerna_arg_int(77))));
  EXPECT_EQUAL(*(uint64_t*)downloaded(out), 77);
  if (native_of(out).buffer) return;  // A buffer has no address to keep.
  ASSERT_OK(
      kerna_launch(keep_address, ONE_THREAD, ARGS(kerna_arg_array(out), kerna_arg_array(out))));
  EXPECT_EQUAL(*(uint64_t*)downloaded(out), native_of(out).address);
}

TEST(a_cubin_refuses_a_bare_number_and_takes_one_of_the_right_width) {
  kerna_function function = function_in(plain_cubin(), "scale");
  const kerna_arg in = three_floats();
  const kerna_arg two = VALUE(KERNA_FLOAT32, float, 2);
  const kerna_arg three = VALUE(KERNA_INT32, int32_t, 3);
  EXPECT_OK(scale(function, in, two, three));
  EXPECT_FAILS(scale(function, in, kerna_arg_int(2), three), KERNA_ERROR_TYPE, "argument 3",
               "declare");
  EXPECT_FAILS(scale(function, in, kerna_arg_float(2), three), KERNA_ERROR_TYPE, "argument 3");
  EXPECT_FAILS(scale(function, in, VALUE(KERNA_FLOAT64, double, 2), three), KERNA_ERROR_TYPE,
               "argument 3", "4");
  EXPECT_FAILS(scale(function, in, in, three), KERNA_ERROR_TYPE, "argument 3", "array");
  EXPECT_FAILS(kerna_launch(function, ONE_THREAD, ARGS(in, in)), KERNA_ERROR_TYPE, "4", "2");
}

TEST(a_mangled_name_gives_the_full_check_in_ptx) {
  expect_checked_in_full(function_in(plain_ptx(), "scale_mangled"));
}

TEST(a_mangled_name_gives_the_full_check_in_a_cubin) {
  expect_checked_in_full(function_in(plain_cubin(), "scale_mangled"));
}

static void expect_declarations_to_work(kerna_module module) {
  kerna_function function =
      declared(module, "scale", "const float* in, float* out, float factor, int n");
  expect_checked_in_full(function);
  EXPECT_FAILS(scale(function, three_floats(), three_floats(), kerna_arg_int(3)), KERNA_ERROR_TYPE,
               "(factor)");
  const char* wrong[] = {"float* in, float* out, float factor", "float*, float*, double, int",
                         "float*, float*, float, int*", "int, float*, float, int"};
  for (size_t i = 0; i < COUNT(wrong); ++i) {
    in_case("%s", wrong[i]);
    EXPECT_FAILS(kerna_module_declare_function(module, "scale", wrong[i], &function),
                 KERNA_ERROR_TYPE, "scale");
  }
}

TEST(a_declared_signature_gives_the_full_check_in_ptx) { expect_declarations_to_work(plain_ptx()); }

TEST(a_declared_signature_gives_the_full_check_in_a_cubin) {
  expect_declarations_to_work(plain_cubin());
}

TEST(a_declaration_holds_only_for_the_function_that_it_gives) {
  kerna_module module = new_module(kernel_path("basic"));
  kerna_function renamed = declared(module, "divide", "int* quotient, int top, int bottom");
  const kerna_arg args[] = {kerna_arg_array(new_ints(1, 0)), kerna_arg_null(), kerna_arg_int(1)};
  EXPECT_FAILS(kerna_launch(renamed, ONE_THREAD, args, 3), KERNA_ERROR_TYPE, "(top)");
  EXPECT_FAILS(kerna_launch(function_in(module, "divide"), ONE_THREAD, args, 3), KERNA_ERROR_TYPE,
               "(dividend)");
  EXPECT_FAILS(kerna_module_declare_function(module, "divide", "int*, float, int", &renamed),
               KERNA_ERROR_TYPE, "float", "int");
}

TEST(a_declared_strided_array_takes_any_layout_of_its_type_and_dimensions) {
  kerna_function function =
      declared(new_module(kernel_path("basic")), "enumerate", "int a[:, :], int first");
  EXPECT_EQUAL(function_info_of(function).param_count, 2);
  kerna_array matrix = reshaped(new_ints(12, 0), SHAPE(3, 4));
#define ENUMERATE(array) \
  kerna_launch(function, ONE_THREAD, ARGS(kerna_arg_array(array), kerna_arg_int(1)))
  EXPECT_OK(ENUMERATE(transposed(sliced(matrix, 1, 3, 2, -2))));
  EXPECT_OK(ENUMERATE(sliced(matrix, 0, 0, 0, 1)));
  EXPECT_FAILS(ENUMERATE(selected(matrix, 0, 0)), KERNA_ERROR_TYPE, "(a)", "2");
  EXPECT_FAILS(ENUMERATE(reinterpreted(matrix, KERNA_FLOAT32)), KERNA_ERROR_TYPE, "int32",
               "float32");
  EXPECT_FAILS(ENUMERATE(broadcast(selected(matrix, 0, 0), SHAPE(2, 4))), KERNA_ERROR_VALUE,
               "read-only");
  EXPECT_BYTES(downloaded(matrix), ((int32_t[]){0, 4, 0, 1, 0, 5, 0, 2, 0, 6, 0, 3}), 48);
}
