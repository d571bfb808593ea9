#include <string.h>

#include "modules.h"

static void require_opencl(void) {
  if (tested.is_cuda) skip_because("this is for OpenCL devices");
}

struct expected {
  const char* kernel;
  size_t index;
  const char* name;
  kerna_param_kind kind;
  kerna_dtype dtype;
  uint32_t bytes;
  uint32_t is_const;
};

static const struct expected parameters[] = {
    {"numbers", 0, "in", KERNA_PARAM_POINTER, KERNA_FLOAT64, 8, 1},
    {"numbers", 1, "out", KERNA_PARAM_POINTER, KERNA_UINT32, 8, 0},
    {"numbers", 2, "count", KERNA_PARAM_SCALAR, KERNA_UINT64, 8, 0},
    {"numbers", 4, "samples", KERNA_PARAM_POINTER, KERNA_INT16, 8, 1},
    {"structs", 0, "pair", KERNA_PARAM_STRUCT, KERNA_FLOAT32, 8, 0},
    {"structs", 1, "mixed", KERNA_PARAM_POINTER, KERNA_RECORD, 8, 0},
    {"structs", 2, "nested", KERNA_PARAM_POINTER, KERNA_FLOAT32, 8, 1},
    {"vectors", 0, "point", KERNA_PARAM_STRUCT, KERNA_FLOAT32, 16, 0},
    {"vectors", 1, "named", KERNA_PARAM_STRUCT, KERNA_FLOAT32, 16, 0},
    {"vectors", 2, "rows", KERNA_PARAM_POINTER, KERNA_FLOAT32, 8, 1},
    {"spaces", 0, "scratch", KERNA_PARAM_LOCAL, KERNA_FLOAT32, 8, 0},
    {"spaces", 1, "table", KERNA_PARAM_POINTER, KERNA_INT32, 8, 1},
    {"spaces", 2, "anything", KERNA_PARAM_POINTER, KERNA_UNKNOWN, 8, 1},
    {"images", 0, "image", KERNA_PARAM_TEXTURE, KERNA_UNKNOWN, 8, 1},
    {"images", 1, "out", KERNA_PARAM_POINTER, KERNA_FLOAT32, 8, 0},
};

static kerna_param_info parameter_of(kerna_module module, const char* kernel, uint32_t index) {
  kerna_param_info info = {.struct_size = sizeof info};
  ASSERT_OK(kerna_function_get_param(function_of(module, kernel), index, &info));
  return info;
}

TEST(typedefs_structs_and_vectors_are_resolved_and_cached) {
  require_opencl();
  for (uint32_t is_second = 0; is_second <= 1; ++is_second) {
    kerna_module module = load_file("tests/compile/kernels/types.cl", NULL);
    EXPECT_EQUAL(info_of(module).from_cache, is_second);
    EXPECT_EQUAL(info_of(module).function_count, 5);
    EXPECT(strstr(info_of(module).log, "are unknown") == NULL, "%s", info_of(module).log);
    for (const struct expected* row = parameters; row < parameters + COUNT(parameters); ++row) {
      const kerna_param_info info = parameter_of(module, row->kernel, row->index);
      EXPECT(strcmp(info.name, row->name) == 0 && info.kind == row->kind &&
                 info.dtype == row->dtype && info.bytes == row->bytes &&
                 info.is_const == row->is_const,
             "%s of %s is \"%s %s\": kind %d, %s, %d bytes, const %u", row->name, row->kernel,
             info.type, info.name, info.kind, kerna_dtype_name(info.dtype), (int)info.bytes,
             info.is_const);
    }
    const kerna_param_info mode = parameter_of(module, "numbers", 3);
    EXPECT(mode.kind == KERNA_PARAM_SCALAR && mode.bytes == 4, "an enum is of kind %d, in %d bytes",
           mode.kind, (int)mode.bytes);
  }
}

TEST(a_struct_that_has_no_size_costs_the_other_types_nothing) {
  require_opencl();
  kerna_module module = load_text(
      "struct Opaque;\ntypedef short Sample;\n"
      "__kernel void k(__global struct Opaque* opaque, __global Sample* samples) {}",
      NULL);
  EXPECT_EQUAL(parameter_of(module, "k", 0).kind, KERNA_PARAM_POINTER);
  EXPECT_EQUAL(parameter_of(module, "k", 1).dtype, KERNA_INT16);
  EXPECT_WORDS(info_of(module).log, "launches check less", "Opaque");
}

TEST(members_that_depend_on_a_condition_are_not_guessed) {
  require_opencl();
  kerna_module module = load_text(
      "#if 0\ntypedef struct { float x, y; } Point;\n#else\n"
      "typedef struct { double x, y; } Point;\n#endif\n__kernel void k(Point point) {}",
      NULL);
  EXPECT_EQUAL(parameter_of(module, "k", 0).bytes, 16);
  EXPECT_EQUAL(parameter_of(module, "k", 0).dtype, KERNA_UNKNOWN);
}

TEST(opencl_c_has_no_instances) {
  require_opencl();
  EXPECT_FAILS(try_file("ptx/vadd.cl", OPTIONS(.instances = LIST("vadd<float>"))),
               KERNA_ERROR_VALUE, "vadd<float>", "no templates");
}
