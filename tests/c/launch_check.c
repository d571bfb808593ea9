// The launch check, for CUDA C and OpenCL C, where the whole signature is known.
#include <float.h>
#include <math.h>
#include <string.h>

#include "fixtures.h"

// The parameters of `pointers`, after `seen`.
enum pointer {
  FLOATS = 1,
  DOUBLES,
  INTS,
  LONGS,
  BYTES,
  TEXT,
  ANYTHING,
  PAIRS,
  TRIPLES,
  QUADS,
  POINTS,
  PARTICLES,
  ALIASED,
  HALVES,
  POINTERS_END
};

// What the kernel found behind the pointer in the last launch.
static kerna_array seen;

// Passes null for all the other pointers.
static kerna_status pass_pointer(enum pointer parameter, kerna_arg arg) {
  seen = new_ints(1, -2);
  kerna_arg args[POINTERS_END] = {kerna_arg_array(seen)};
  args[parameter] = arg;
  return kerna_launch(kernel("signatures", "pointers"), ONE_THREAD, args, POINTERS_END);
}

static kerna_array records(size_t bytes) {
  return new_array_with(ARRAY_OPTIONS(.item_bytes = bytes), KERNA_RECORD, SHAPE(4));
}

#define ACCEPTS(parameter, array) \
  (void)(EXPECT_OK(pass_pointer(parameter, kerna_arg_array(array))) && EXPECT_ALL(seen, POISON))
#define REFUSES(parameter, array, ...) \
  (EXPECT_FAILS(pass_pointer(parameter, kerna_arg_array(array)), __VA_ARGS__), EXPECT_ALL(seen, -2))

TEST(a_wrong_count_or_kind_is_refused_and_the_right_launch_then_works) {
  kerna_function function = kernel("basic", "offset");
  kerna_array data = new_ints(BLOCK, 1);
  const kerna_arg array = kerna_arg_array(data);
  const kerna_arg number = kerna_arg_int(BLOCK);
  const kerna_launch_config* config = CONFIG(.grid = {1}, .block = {BLOCK});
#define WRONG(args, ...) EXPECT_FAILS(kerna_launch(function, config, args), __VA_ARGS__)
  WRONG(ARGS(array, array, number), KERNA_ERROR_TYPE, "offset", "4", "3");
  WRONG(ARGS(array, array, number, number, number), KERNA_ERROR_TYPE, "offset", "4", "5");
  WRONG(ARGS(array, number, number, number), KERNA_ERROR_TYPE, "offset", "argument 2", "array");
  WRONG(ARGS(array, array, array, number), KERNA_ERROR_TYPE, "argument 3", "amount", "array");
  WRONG(ARGS(array, array, kerna_arg_null(), number), KERNA_ERROR_TYPE, "argument 3", "null");
  WRONG(ARGS(array, array, kerna_arg_local(4), number), KERNA_ERROR_TYPE, "argument 3");
  WRONG(ARGS(array, array, kerna_arg_unchecked(data), number), KERNA_ERROR_TYPE, "argument 3");
  WRONG(ARGS(array, kerna_arg_local(4), number, number), KERNA_ERROR_TYPE, "argument 2");
  WRONG(ARGS(array, VALUE(KERNA_INT64, int64_t, 64), number, number), KERNA_ERROR_TYPE,
        "argument 2");
  WRONG(ARGS(kerna_arg_texture(new_texture(data, NULL)), array, number, number), KERNA_ERROR_TYPE,
        "argument 1", "texture");
  WRONG(ARGS(array, array, kerna_arg_bits(99, 0), number), KERNA_ERROR_TYPE, "argument 3");
  EXPECT_FAILS(kerna_launch(function, config, NULL, 0), KERNA_ERROR_TYPE, "4");
  EXPECT_FAILS(kerna_launch(function, config, poisoned(300 * sizeof array), 300), KERNA_ERROR_TYPE,
               "300");
  EXPECT_ALL(data, 1);
  ASSERT_OK(kerna_launch(function, config, ARGS(array, array, number, number)));
  EXPECT_ALL(data, 1 + BLOCK);
}

TEST(a_typed_pointer_takes_its_own_type_and_no_other) {
#define IS(name) (1u << KERNA_##name)
  const struct {
    const char* name;
    const char* type;
    enum pointer parameter;
    unsigned takes;
  } rows[] = {
      {"floats", "float32", FLOATS, IS(FLOAT32) | IS(COMPLEX64)},
      {"aliased", "float32", ALIASED, IS(FLOAT32) | IS(COMPLEX64)},
      {"doubles", "float64", DOUBLES, IS(FLOAT64) | IS(COMPLEX128)},
      {"halves", "float16", HALVES, IS(FLOAT16)},
      {"ints", "int32", INTS, IS(INT32) | IS(UINT32)},
      {"longs", "uint64", LONGS, IS(INT64) | IS(UINT64)},
      {"bytes", "uint8", BYTES, IS(INT8) | IS(UINT8) | IS(BOOL)},
      {"pairs", "float32", PAIRS, IS(FLOAT32) | IS(COMPLEX64)},
      {"text", "", TEXT, ~0u},
      {"anything", "", ANYTHING, ~0u},
  };
  for (size_t t = 0; t < COUNT(element_types); ++t) {
    const struct element_type type = element_types[t];
    kerna_array array =
        type.dtype == KERNA_RECORD ? records(type.bytes) : new_array(type.dtype, SHAPE(4));
    for (size_t i = 0; i < COUNT(rows); ++i) {
      in_case("%s for %s", type.name, rows[i].name);
      if (rows[i].takes >> type.dtype & 1) {
        ACCEPTS(rows[i].parameter, array);
      } else {
        REFUSES(rows[i].parameter, array, KERNA_ERROR_TYPE, "pointers",
                formatted("argument %d (%s)", rows[i].parameter + 1, rows[i].name), rows[i].type,
                type.name, "unchecked");
      }
    }
    end_owned();
  }
}

TEST(a_pointer_to_vectors_or_structs_takes_their_element_type_or_records_of_their_size) {
  ACCEPTS(QUADS, new_array(KERNA_FLOAT32, SHAPE(5, 4)));
  ACCEPTS(QUADS, new_array(KERNA_FLOAT32, SHAPE(20)));
  ACCEPTS(QUADS, records(16));
  ACCEPTS(POINTS, new_array(KERNA_FLOAT32, SHAPE(5, 3)));
  ACCEPTS(POINTS, records(12));
  ACCEPTS(PARTICLES, records(24));
  REFUSES(QUADS, new_array(KERNA_INT32, SHAPE(5, 4)), KERNA_ERROR_TYPE, "quads", "int32");
  REFUSES(POINTS, new_array(KERNA_FLOAT64, SHAPE(5, 3)), KERNA_ERROR_TYPE, "points", "float64");
  REFUSES(POINTS, records(16), KERNA_ERROR_TYPE, "points", "12", "16");
  REFUSES(PARTICLES, records(13), KERNA_ERROR_TYPE, "particles", "24", "13");
  REFUSES(PARTICLES, new_array(KERNA_FLOAT64, SHAPE(6)), KERNA_ERROR_TYPE, "particles", "float64");
}

TEST(float3_is_three_floats_in_cuda_and_four_in_opencl) {
  kerna_array threes = new_array(KERNA_FLOAT32, SHAPE(8, 3));
  if (tested.is_cuda) {
    ACCEPTS(TRIPLES, threes);
  } else {
    REFUSES(TRIPLES, threes, KERNA_ERROR_TYPE, "triples", "16", "unchecked");
    ACCEPTS(TRIPLES, new_array(KERNA_FLOAT32, SHAPE(8, 4)));
  }
}

TEST(a_view_that_is_not_contiguous_is_refused) {
  kerna_array matrix = new_array(KERNA_FLOAT32, SHAPE(3, 4));
  const kerna_array scattered[] = {sliced(matrix, 1, 0, 2, 1), sliced(matrix, 0, 2, 3, -1),
                                   selected(matrix, 1, 0),
                                   broadcast(selected(matrix, 0, 0), SHAPE(2, 4))};
  for (size_t i = 0; i < COUNT(scattered); ++i) {
    in_case("view %zu", i);
    REFUSES(FLOATS, scattered[i], KERNA_ERROR_VALUE, "floats", "contiguous", "unchecked");
    REFUSES(ANYTHING, scattered[i], KERNA_ERROR_VALUE, "anything", "contiguous");
  }
  ACCEPTS(FLOATS, transposed(matrix));
  ACCEPTS(FLOATS, sliced(matrix, 0, 0, 2, 1));
  ACCEPTS(FLOATS, sliced(matrix, 0, 0, 1, -2));
  EXPECT_OK(pass_pointer(FLOATS, kerna_arg_array(sliced(matrix, 1, 0, 0, 2))));
}

TEST(a_view_reaches_the_kernel_at_its_offset_unless_it_is_misaligned) {
  const uint8_t* bytes = random_bytes(4096);
  kerna_array floats = uploaded(bytes, KERNA_FLOAT32, SHAPE(1024));
  ASSERT_OK(pass_pointer(QUADS, kerna_arg_array(sliced(floats, 0, 512, 8, 1))));
  EXPECT_ALL(seen, bytes[2048]);
  REFUSES(QUADS, sliced(floats, 0, 2, 8, 1), KERNA_ERROR_VALUE, "quads", "align");
  REFUSES(PAIRS, sliced(floats, 0, 1, 8, 1), KERNA_ERROR_VALUE, "pairs", "align");

  kerna_array second_on = sliced(floats, 0, 1, 8, 1);
  if (native_of(floats).buffer) {
    REFUSES(FLOATS, second_on, KERNA_ERROR_VALUE, "floats", "align|multiple", "copy");
  } else {
    ASSERT_OK(pass_pointer(FLOATS, kerna_arg_array(second_on)));
    EXPECT_ALL(seen, bytes[4]);
  }
}

TEST(unchecked_passes_any_array_and_null_and_addresses_pass_too) {
  const uint8_t* bytes = random_bytes(96);
  kerna_array doubles = uploaded(bytes, KERNA_FLOAT64, SHAPE(3, 4));
  ASSERT_OK(pass_pointer(INTS, kerna_arg_unchecked(sliced(doubles, 1, 0, 2, 2))));
  EXPECT_ALL(seen, bytes[0]);
  ASSERT_OK(pass_pointer(INTS, kerna_arg_null()));
  EXPECT_ALL(seen, -1);
  const uint64_t address = native_of(doubles).address;
  if (address) {
    ASSERT_OK(pass_pointer(INTS, kerna_arg_address(address + 8)));
    EXPECT_ALL(seen, bytes[8]);
  } else {
    EXPECT_FAILS(pass_pointer(INTS, kerna_arg_address(4096)), KERNA_ERROR_UNSUPPORTED, "address");
  }
}

TEST(a_released_array_is_refused_naming_the_parameter) {
  kerna_array array = new_array(KERNA_FLOAT32, SHAPE(4));
  ASSERT_OK(kerna_array_release(array));
  REFUSES(FLOATS, array, KERNA_ERROR_HANDLE, "pointers", "argument 2", "released|freed");
}

// The parameters of `numbers`, after its two results.
enum number { I8, I16, I32, I64, U8, U16, U32, U64, COUNT_TYPEDEF, F32, F64, NUMBERS_END };

static const char* const number_names[] = {"i8",  "i16", "i32",     "i64", "u8", "u16",
                                           "u32", "u64", "aliased", "f32", "f64"};

// What the kernel got in the last launch.
static int64_t integer_seen;
static double real_seen;

// Passes 0 for all the other numbers.
static kerna_status pass_number(enum number parameter, kerna_arg arg) {
  in_case("%s", number_names[parameter]);
  kerna_array integers = new_array(KERNA_INT64, SHAPE(F32));
  kerna_array reals = new_array(KERNA_FLOAT64, SHAPE(2));
  kerna_arg args[2 + NUMBERS_END] = {kerna_arg_array(integers), kerna_arg_array(reals)};
  for (enum number i = 0; i < NUMBERS_END; ++i)
    args[2 + i] = i == parameter ? arg : kerna_arg_int(0);
  const kerna_status status =
      kerna_launch(kernel("signatures", "numbers"), ONE_THREAD, args, COUNT(args));
  if (parameter < F32) {
    integer_seen = ((int64_t*)downloaded(integers))[parameter];
  } else {
    real_seen = ((double*)downloaded(reals))[parameter - F32];
  }
  return status;
}

#define ARRIVES(parameter, arg, value)             \
  (void)(EXPECT_OK(pass_number(parameter, arg)) && \
         ((parameter) < F32                        \
              ? EXPECT_EQUAL(integer_seen, value)  \
              : EXPECT(real_seen == (double)(value), "the kernel got %.17g", real_seen)))
#define DOES_NOT_FIT(parameter, arg, ...) \
  EXPECT_FAILS(pass_number(parameter, arg), KERNA_ERROR_VALUE, number_names[parameter], __VA_ARGS__)

TEST(an_integer_is_converted_up_to_its_parameters_limits_and_refused_past_them) {
  const int64_t limits[][2] = {[I8] = {INT8_MIN, INT8_MAX},
                               [I16] = {INT16_MIN, INT16_MAX},
                               [I32] = {INT32_MIN, INT32_MAX},
                               [I64] = {INT64_MIN, INT64_MAX},
                               [U8] = {0, UINT8_MAX},
                               [U16] = {0, UINT16_MAX},
                               [U32] = {0, UINT32_MAX},
                               [U64] = {0, -1},
                               [COUNT_TYPEDEF] = {INT32_MIN, INT32_MAX}};
  for (enum number i = 0; i < F32; ++i) {
    const int64_t lowest = limits[i][0];
    const uint64_t highest = (uint64_t)limits[i][1];
    ARRIVES(i, kerna_arg_int(lowest), lowest);
    ARRIVES(i, kerna_arg_uint(highest), highest);
    if (i != I64) DOES_NOT_FIT(i, kerna_arg_int(lowest - 1), formatted("%ld", lowest - 1));
    if (i != U64) DOES_NOT_FIT(i, kerna_arg_uint(highest + 1), formatted("%lu", highest + 1));
  }
  DOES_NOT_FIT(I32, kerna_arg_int((int64_t)1 << 40), "numbers", "argument 5", "1099511627776");
}

TEST(a_real_is_converted_but_never_cut_to_an_integer_or_overflowed) {
  ARRIVES(F32, kerna_arg_float(2.0), 2);
  ARRIVES(F32, kerna_arg_float(0.1), 0.1F + 0.0);
  ARRIVES(F64, kerna_arg_float(0.1), 0.1);
  ARRIVES(F32, kerna_arg_int(-7), -7);
  ARRIVES(F64, kerna_arg_uint((uint64_t)1 << 63), (uint64_t)1 << 63);
  EXPECT(EXPECT_OK(pass_number(F32, kerna_arg_float(-FLT_MAX))) && real_seen == -FLT_MAX, "%g",
         real_seen);
  EXPECT(EXPECT_OK(pass_number(F32, kerna_arg_float(INFINITY))) && isinf(real_seen), "%g",
         real_seen);
  EXPECT(EXPECT_OK(pass_number(F32, kerna_arg_float(NAN))) && isnan(real_seen), "%g", real_seen);
  DOES_NOT_FIT(F32, kerna_arg_float(1e39), "1e+39");
  const double not_integers[] = {2.5, NAN, INFINITY, 0x1p63};
  for (size_t i = 0; i < COUNT(not_integers); ++i) {
    EXPECT(pass_number(I64, kerna_arg_float(not_integers[i])) != KERNA_OK, "it took %g",
           not_integers[i]);
    EXPECT_WORDS(kerna_last_error(), "i64");
  }
}

TEST(a_number_of_a_stated_type_is_converted_by_its_value) {
  ARRIVES(I32, VALUE(KERNA_INT32, int32_t, -5), -5);
  ARRIVES(I64, VALUE(KERNA_INT8, int8_t, -5), -5);
  ARRIVES(U8, VALUE(KERNA_UINT64, uint64_t, 200), 200);
  ARRIVES(I32, VALUE(KERNA_BOOL, uint8_t, 1), 1);
  ARRIVES(F32, VALUE(KERNA_FLOAT64, double, 1.5), 1.5);
  ARRIVES(F64, VALUE(KERNA_FLOAT32, float, 1.5F), 1.5);
  ARRIVES(F32, VALUE(KERNA_INT32, int32_t, 3), 3);
  ARRIVES(F32, VALUE(KERNA_FLOAT16, uint16_t, 0xC100), -2.5);
  ARRIVES(F32, VALUE(KERNA_BFLOAT16, uint16_t, 0x4020), 2.5);
  DOES_NOT_FIT(I16, VALUE(KERNA_INT32, int32_t, 40000), "40000");
  EXPECT_FAILS(pass_number(F64, VALUE(KERNA_COMPLEX64, uint64_t, 1)), KERNA_ERROR_TYPE, "complex");
  EXPECT_FAILS(pass_number(I32, VALUE(KERNA_INT32, int16_t, 1)), KERNA_ERROR_VALUE, "int32", "2");
  EXPECT(pass_number(I32, VALUE(99, int32_t, 1)) != KERNA_OK, "it took a number of no type");
}

TEST(bool_and_half_parameters_take_numbers) {
  need_cuda();
  kerna_function function = kernel("signatures", "small_numbers");
  kerna_array out = new_array(KERNA_FLOAT32, SHAPE(2));
  const kerna_arg result = kerna_arg_array(out);
  ASSERT_OK(
      kerna_launch(function, ONE_THREAD, ARGS(result, kerna_arg_int(1), kerna_arg_float(-2.5))));
  EXPECT_BYTES(downloaded(out), ((float[]){1, -2.5F}), 8);
  EXPECT_FAILS(kerna_launch(function, ONE_THREAD, ARGS(result, kerna_arg_int(2), kerna_arg_int(0))),
               KERNA_ERROR_VALUE, "flag");
  EXPECT_FAILS(
      kerna_launch(function, ONE_THREAD, ARGS(result, kerna_arg_int(0), kerna_arg_int(70000))),
      KERNA_ERROR_VALUE, "small", "70000");
}

TEST(structs_and_vectors_pass_by_value_at_their_exact_size) {
  const struct {
    char tag;
    double mass;
    int id;
  } particle = {'p', 2.5, -9};
  const float floats[] = {1, 2, 3, 4, 5, 6, 7};
  kerna_function function = kernel("signatures", "by_value");
  kerna_array out = new_array(KERNA_FLOAT64, SHAPE(8));
  // The vector's bytes are not aligned for it.
  kerna_arg args[] = {kerna_arg_array(out), kerna_arg_int(-3),
                      kerna_arg_value(KERNA_RECORD, &particle, sizeof particle),
                      kerna_arg_value(KERNA_RECORD, floats + 1, 16),
                      kerna_arg_value(KERNA_COMPLEX64, floats + 5, 8)};
  ASSERT_OK(kerna_launch(function, ONE_THREAD, args, 5));
  EXPECT_BYTES(downloaded(out), ((double[]){-3, 'p', 2.5, -9, 2, 5, 6, 7}), 64);

  const kerna_arg wrong[] = {kerna_arg_value(KERNA_RECORD, &particle, 20), kerna_arg_int(1),
                             kerna_arg_array(out), kerna_arg_null()};
  for (size_t i = 0; i < COUNT(wrong); ++i) {
    args[2] = wrong[i];
    EXPECT_FAILS(kerna_launch(function, ONE_THREAD, args, 5), KERNA_ERROR_TYPE, "argument 3", "24");
  }
}

TEST(a_refusal_of_an_integer_for_a_pointer_says_how_to_pass_an_address) {
  if (native_of(new_ints(1, 0)).address == 0) skip_because("the device's memory has no addresses");
  EXPECT_FAILS(pass_pointer(FLOATS, kerna_arg_int(4096)), KERNA_ERROR_TYPE, "array",
               "unchecked(address)", "kerna_arg_address");
}

TEST(a_refusal_of_three_floats_for_opencls_float3_mentions_the_padding) {
  need_opencl();
  const char* source = "__kernel void move(float3 step) {}";
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_compile(tested.context, source, strlen(source), NULL, &module));
  EXPECT_FAILS(kerna_launch(function_in(own_module(module), "move"), ONE_THREAD,
                            ARGS(kerna_arg_value(KERNA_RECORD, (float[3]){0}, 12))),
               KERNA_ERROR_TYPE, "16 bytes", "12 bytes", "padded to 4");
}
