// Bad handles and null pointers, for every function that takes one.
#include "fixtures.h"

enum kind { DEVICE, CONTEXT, STREAM, EVENT, GRAPH, MODULE, FUNCTION, ARRAY, TEXTURE, KIND_COUNT };

static const char* const kind_names[] = {"device", "context",  "stream", "event",  "graph",
                                         "module", "function", "array",  "texture"};

struct objects {
  void* of[KIND_COUNT];
};

static struct objects make_objects(void) {
  kerna_stream stream = new_stream();
  kerna_module module = new_module(vadd_path());
  kerna_array array = new_array(KERNA_FLOAT32, SHAPE(4));
  ASSERT_OK(kerna_graph_begin(stream));
  kerna_graph graph = ended_graph(stream);
  return (struct objects){{tested.device, new_context(), stream, recorded_event(stream), graph,
                           module, function_in(module, "vadd"), array, new_texture(array, NULL)}};
}

// Room for whatever a call might give out. A call that fails must leave it alone.
static union {
  uint64_t struct_size;
  char bytes[1024];
} result, untouched;

static void expect_untouched(int line) {
  harness_bytes(__FILE__, line, "the result", &result, &untouched, sizeof result);
  result = untouched;
}

#define OUT ((void*)&result)
#define OUT_STRUCT(type) (result.struct_size = untouched.struct_size = sizeof(type), OUT)
#define REFUSES(call) (EXPECT_FAILS(call, KERNA_ERROR_HANDLE, kind), expect_untouched(__LINE__))
#define NEEDS_POINTER(call) \
  (EXPECT_FAILS(call, KERNA_ERROR_VALUE, "null"), expect_untouched(__LINE__))

static void pass_as_device(const char* kind, kerna_device bad) {
  REFUSES(kerna_device_get_info(bad, OUT_STRUCT(kerna_device_info)));
  REFUSES(kerna_device_get_attribute(bad, 1, OUT));
  REFUSES(kerna_device_get_context(bad, OUT));
  REFUSES(kerna_device_get_memory(bad, OUT_STRUCT(kerna_memory_info)));
  REFUSES(kerna_device_set_memory_limit(bad, 0));
  REFUSES(kerna_device_trim_memory(bad));
  REFUSES(kerna_context_create(bad, OUT));
}

static void pass_as_context(const char* kind, kerna_context bad) {
  REFUSES(kerna_context_release(bad));
  REFUSES(kerna_context_get_device(bad, OUT));
  REFUSES(kerna_context_get_stream(bad, OUT));
  REFUSES(kerna_context_get_native(bad, OUT));
  REFUSES(kerna_context_synchronize(bad));
  REFUSES(kerna_context_synchronize_for(bad, 0));
  REFUSES(kerna_stream_create(bad, OUT));
  REFUSES(kerna_stream_wrap(bad, NULL, OUT));
  REFUSES(kerna_array_empty(bad, KERNA_INT8, SHAPE(1), NULL, OUT));
  REFUSES(kerna_array_zeros(bad, KERNA_INT8, SHAPE(1), NULL, OUT));
  REFUSES(kerna_array_wrap(bad, KERNA_INT8, SHAPE(0), SIZED(kerna_foreign_memory), OUT));
  REFUSES(kerna_module_load(bad, vadd_path(), NULL, OUT));
  REFUSES(kerna_module_compile(bad, "__kernel void f() {}", 20, NULL, OUT));
}

static void pass_as_stream(const char* kind, kerna_stream bad, void* const* good) {
  REFUSES(kerna_stream_release(bad));
  REFUSES(kerna_stream_get_native(bad, OUT));
  REFUSES(kerna_stream_synchronize(bad));
  REFUSES(kerna_stream_synchronize_for(bad, 0));
  REFUSES(kerna_stream_wait_stream(bad, good[STREAM]));
  REFUSES(kerna_stream_wait_stream(good[STREAM], bad));
  REFUSES(kerna_stream_wait_event(bad, good[EVENT]));
  REFUSES(kerna_event_record(bad, OUT));
  REFUSES(kerna_graph_begin(bad));
  REFUSES(kerna_graph_end(bad, OUT));
  if (!bad) return;  // In the rest, null is the default stream.
  kerna_array array = good[ARRAY];
  const kerna_arg args[] = {kerna_arg_array(array), kerna_arg_array(array), kerna_arg_array(array)};
  const kerna_launch_config* config = CONFIG(.grid = {1}, .block = {1}, .stream = bad);
  kerna_array matrix = new_array(KERNA_FLOAT32, SHAPE(4, 4));
  REFUSES(kerna_stream_use_array(bad, array));
  REFUSES(kerna_graph_launch(good[GRAPH], bad));
  REFUSES(kerna_array_wrap(tested.context, KERNA_INT8, SHAPE(0),
                           SIZED(kerna_foreign_memory, .home = bad), OUT));
  REFUSES(kerna_array_write(array, OUT, NULL, bad, 0));
  REFUSES(kerna_array_read(array, OUT, NULL, bad, 0));
  REFUSES(kerna_array_copy(array, array, bad));
  REFUSES(kerna_array_fill(array, kerna_arg_int(0), bad));
  REFUSES(kerna_texture_copy(good[TEXTURE], array, bad));
  REFUSES(kerna_launch(good[FUNCTION], config, args, 3));
  REFUSES(kerna_launch_threads(good[FUNCTION], config, args, 3));
  REFUSES(kerna_blas_matmul(1, matrix, matrix, 0, matrix, bad));
  REFUSES(kerna_blas_gemv(1, matrix, array, 0, array, bad));
  REFUSES(kerna_blas_dot(array, array, selected(array, 0, 0), bad));
  REFUSES(kerna_blas_axpy(1, array, array, bad));
}

static void pass_as_event(const char* kind, kerna_event bad, void* const* good) {
  REFUSES(kerna_event_release(bad));
  REFUSES(kerna_event_synchronize(bad));
  REFUSES(kerna_event_synchronize_for(bad, 0));
  REFUSES(kerna_event_elapsed(bad, good[EVENT], OUT));
  REFUSES(kerna_event_elapsed(good[EVENT], bad, OUT));
  REFUSES(kerna_stream_wait_event(good[STREAM], bad));
}

static void pass_as_graph(const char* kind, kerna_graph bad) {
  REFUSES(kerna_graph_release(bad));
  REFUSES(kerna_graph_launch(bad, NULL));
}

static void pass_as_module(const char* kind, kerna_module bad) {
  REFUSES(kerna_module_release(bad));
  REFUSES(kerna_module_get_info(bad, OUT_STRUCT(kerna_module_info)));
  REFUSES(kerna_module_get_function_name(bad, 0, OUT));
  REFUSES(kerna_module_get_function(bad, "vadd", OUT));
  REFUSES(kerna_module_declare_function(bad, "vadd", "float*, float*, float*", OUT));
  REFUSES(kerna_module_get_variable(bad, "table", KERNA_INT32, 0, OUT));
}

static void pass_as_function(const char* kind, kerna_function bad) {
  REFUSES(kerna_function_release(bad));
  REFUSES(kerna_function_get_info(bad, OUT_STRUCT(kerna_function_info)));
  REFUSES(kerna_function_get_param(bad, 0, OUT_STRUCT(kerna_param_info)));
  REFUSES(kerna_function_get_occupancy(bad, BLOCK, 0, OUT));
  REFUSES(kerna_launch(bad, ONE_THREAD, NULL, 0));
  REFUSES(kerna_launch_threads(bad, ONE_THREAD, NULL, 0));
}

static void pass_as_array(const char* kind, kerna_array bad, void* const* good) {
  kerna_array array = good[ARRAY];
  kerna_array matrix = new_array(KERNA_FLOAT32, SHAPE(4, 4));
  const kerna_arg fine = kerna_arg_array(array);
  REFUSES(kerna_array_release(bad));
  REFUSES(kerna_array_retain(bad, OUT));
  REFUSES(kerna_array_get_info(bad, OUT_STRUCT(kerna_array_info)));
  REFUSES(kerna_array_get_native(bad, OUT_STRUCT(kerna_native_memory)));
  REFUSES(kerna_array_synchronize(bad));
  REFUSES(kerna_array_synchronize_for(bad, 0));
  REFUSES(kerna_array_upload(bad, OUT, 16));
  REFUSES(kerna_array_to_host(bad, OUT, 16));
  REFUSES(kerna_array_write(bad, OUT, NULL, NULL, 0));
  REFUSES(kerna_array_read(bad, OUT, NULL, NULL, 0));
  REFUSES(kerna_array_copy(bad, array, NULL));
  REFUSES(kerna_array_copy(array, bad, NULL));
  REFUSES(kerna_array_fill(bad, kerna_arg_int(0), NULL));
  REFUSES(kerna_array_slice(bad, 0, 0, 1, 1, OUT));
  REFUSES(kerna_array_select(bad, 0, 0, OUT));
  REFUSES(kerna_array_transpose(bad, NULL, OUT));
  REFUSES(kerna_array_reshape(bad, SHAPE(-1), KERNA_ROW_MAJOR, OUT));
  REFUSES(kerna_array_broadcast(bad, SHAPE(4), OUT));
  REFUSES(kerna_array_restride(bad, SHAPE(4), STRIDES(0), OUT));
  REFUSES(kerna_array_reinterpret(bad, KERNA_INT32, 0, KERNA_ROW_MAJOR, OUT));
  REFUSES(kerna_stream_use_array(good[STREAM], bad));
  REFUSES(kerna_texture_create(bad, NULL, OUT));
  REFUSES(kerna_texture_copy(good[TEXTURE], bad, NULL));
  REFUSES(kerna_launch(good[FUNCTION], ONE_THREAD, ARGS(fine, kerna_arg_array(bad), fine)));
  REFUSES(kerna_launch(good[FUNCTION], ONE_THREAD, ARGS(fine, fine, kerna_arg_unchecked(bad))));
  REFUSES(kerna_launch_threads(good[FUNCTION], ONE_THREAD, ARGS(kerna_arg_array(bad), fine, fine)));
  REFUSES(kerna_blas_matmul(1, bad, matrix, 0, matrix, NULL));
  REFUSES(kerna_blas_matmul(1, matrix, bad, 0, matrix, NULL));
  REFUSES(kerna_blas_matmul(1, matrix, matrix, 0, bad, NULL));
  REFUSES(kerna_blas_gemv(1, bad, array, 0, array, NULL));
  REFUSES(kerna_blas_gemv(1, matrix, bad, 0, array, NULL));
  REFUSES(kerna_blas_gemv(1, matrix, array, 0, bad, NULL));
  REFUSES(kerna_blas_dot(bad, array, selected(array, 0, 0), NULL));
  REFUSES(kerna_blas_dot(array, bad, selected(array, 0, 0), NULL));
  REFUSES(kerna_blas_dot(array, array, bad, NULL));
  REFUSES(kerna_blas_axpy(1, bad, array, NULL));
  REFUSES(kerna_blas_axpy(1, array, bad, NULL));
}

static void pass_as_texture(const char* kind, kerna_texture bad, void* const* good) {
  const kerna_arg fine = kerna_arg_array(good[ARRAY]);
  REFUSES(kerna_texture_release(bad));
  REFUSES(kerna_texture_share(bad, NULL, OUT));
  REFUSES(kerna_texture_copy_box(bad, NULL, good[ARRAY], NULL));
  REFUSES(kerna_texture_read_box(bad, NULL, good[ARRAY], NULL));
  REFUSES(kerna_texture_get_native(bad, OUT_STRUCT(kerna_native_texture)));
  REFUSES(kerna_texture_copy(bad, good[ARRAY], NULL));
  REFUSES(kerna_launch(kernel("textures", "sample_1d"), ONE_THREAD,
                       ARGS(kerna_arg_texture(bad), fine, fine)));
}

static void pass_everywhere(enum kind kind, void* bad, const struct objects* good) {
  const char* name = kind_names[kind];
  switch (kind) {
    case DEVICE: pass_as_device(name, bad); break;
    case CONTEXT: pass_as_context(name, bad); break;
    case STREAM: pass_as_stream(name, bad, good->of); break;
    case EVENT: pass_as_event(name, bad, good->of); break;
    case GRAPH: pass_as_graph(name, bad); break;
    case MODULE: pass_as_module(name, bad); break;
    case FUNCTION: pass_as_function(name, bad); break;
    case ARRAY: pass_as_array(name, bad, good->of); break;
    default: pass_as_texture(name, bad, good->of); break;
  }
}

TEST_ONCE(a_null_handle_is_an_error) {
  const struct objects good = make_objects();
  for (enum kind kind = 0; kind < KIND_COUNT; ++kind) pass_everywhere(kind, NULL, &good);
}

TEST(a_released_handle_is_an_error_even_after_new_objects_are_made) {
  const struct objects released = make_objects();
  end_owned();
  const struct objects good = make_objects();
  for (enum kind kind = CONTEXT; kind < KIND_COUNT; ++kind) {
    pass_everywhere(kind, released.of[kind], &good);
  }
}

TEST_ONCE(a_handle_of_another_kind_is_an_error) {
  const struct objects good = make_objects();
  for (enum kind kind = 0; kind < KIND_COUNT; ++kind) {
    for (enum kind other = 0; other < KIND_COUNT; ++other) {
      in_case("%s for %s", kind_names[other], kind_names[kind]);
      if (other != kind) pass_everywhere(kind, good.of[other], &good);
    }
  }
}

TEST_ONCE(a_pointer_that_kerna_never_gave_out_is_an_error) {
  const struct objects good = make_objects();
  int local = 0;
  void* pointers[] = {&local, poisoned(64), (void*)1, (void*)UINTPTR_MAX, (void*)random_bits()};
  for (size_t i = 0; i < COUNT(pointers); ++i) {
    in_case("%p", pointers[i]);
    for (enum kind kind = 0; kind < KIND_COUNT; ++kind) pass_everywhere(kind, pointers[i], &good);
  }
}

TEST_ONCE(a_released_handle_never_comes_back_to_life) {
  kerna_array array = new_ints(1, 0);
  kerna_array first = NULL;
  ASSERT_OK(kerna_array_retain(array, &first));
  ASSERT_OK(kerna_array_release(first));
  for (int round = 0; round < 70000; ++round) {
    kerna_array next = NULL;
    ASSERT_OK(kerna_array_retain(array, &next));
    ASSERT(next != first, "the handle was given out again after %d others", round);
    ASSERT_OK(kerna_array_release(next));
  }
}

TEST_ONCE(a_hundred_thousand_handles_can_be_alive) {
  enum { count = 100000 };
  kerna_array array = new_ints(1, 5);
  kerna_array* handles = poisoned(count * sizeof(void*));
  for (int i = 0; i < count; ++i) ASSERT_OK(kerna_array_retain(array, &handles[i]));
  ASSERT_OK(kerna_array_release(array));
  EXPECT_ALL(handles[count - 1], 5);
  for (int i = 0; i < count; ++i) ASSERT_OK(kerna_array_release(handles[i]));
}

TEST_ONCE(a_null_pointer_is_an_error_where_one_is_needed) {
  const struct objects objects = make_objects();
  void* const* good = objects.of;
  const uint64_t used = memory_now().used_bytes;
  NEEDS_POINTER(kerna_add_cuda_root(NULL));
  NEEDS_POINTER(kerna_range_push(NULL));
  NEEDS_POINTER(kerna_device_count(NULL));
  NEEDS_POINTER(kerna_device_get(0, NULL));
  NEEDS_POINTER(kerna_device_find("0", NULL));
  NEEDS_POINTER(kerna_device_get_info(good[DEVICE], NULL));
  NEEDS_POINTER(kerna_device_get_attribute(good[DEVICE], tested.is_cuda ? 1 : 0x1002, NULL));
  NEEDS_POINTER(kerna_device_get_context(good[DEVICE], NULL));
  NEEDS_POINTER(kerna_device_get_memory(good[DEVICE], NULL));
  NEEDS_POINTER(kerna_context_create(good[DEVICE], NULL));
  NEEDS_POINTER(kerna_context_get_device(good[CONTEXT], NULL));
  NEEDS_POINTER(kerna_context_get_stream(good[CONTEXT], NULL));
  NEEDS_POINTER(kerna_context_get_native(good[CONTEXT], NULL));
  NEEDS_POINTER(kerna_stream_create(good[CONTEXT], NULL));
  NEEDS_POINTER(kerna_stream_wrap(good[CONTEXT], NULL, NULL));
  NEEDS_POINTER(kerna_stream_get_native(good[STREAM], NULL));
  NEEDS_POINTER(kerna_event_record(good[STREAM], NULL));
  NEEDS_POINTER(kerna_event_elapsed(good[EVENT], good[EVENT], NULL));
  NEEDS_POINTER(kerna_array_empty(good[CONTEXT], KERNA_INT8, SHAPE(1), NULL, NULL));
  NEEDS_POINTER(kerna_array_empty(good[CONTEXT], KERNA_INT8, 1, NULL, NULL, OUT));
  NEEDS_POINTER(kerna_array_zeros(good[CONTEXT], KERNA_INT8, SHAPE(1), NULL, NULL));
  NEEDS_POINTER(kerna_array_wrap(good[CONTEXT], KERNA_INT8, SHAPE(1), NULL, OUT));
  NEEDS_POINTER(kerna_array_retain(good[ARRAY], NULL));
  NEEDS_POINTER(kerna_array_get_info(good[ARRAY], NULL));
  NEEDS_POINTER(kerna_array_get_native(good[ARRAY], NULL));
  NEEDS_POINTER(kerna_array_upload(good[ARRAY], NULL, 16));
  NEEDS_POINTER(kerna_array_to_host(good[ARRAY], NULL, 16));
  NEEDS_POINTER(kerna_array_write(good[ARRAY], NULL, NULL, NULL, KERNA_FOREVER));
  NEEDS_POINTER(kerna_array_read(good[ARRAY], NULL, NULL, NULL, KERNA_FOREVER));
  NEEDS_POINTER(kerna_array_fill(good[ARRAY], kerna_arg_value(KERNA_FLOAT32, NULL, 4), NULL));
  NEEDS_POINTER(kerna_array_slice(good[ARRAY], 0, 0, 1, 1, NULL));
  NEEDS_POINTER(kerna_array_select(good[ARRAY], 0, 0, NULL));
  NEEDS_POINTER(kerna_array_transpose(good[ARRAY], NULL, NULL));
  NEEDS_POINTER(kerna_array_reshape(good[ARRAY], SHAPE(4), KERNA_ROW_MAJOR, NULL));
  NEEDS_POINTER(kerna_array_reshape(good[ARRAY], 1, NULL, KERNA_ROW_MAJOR, OUT));
  NEEDS_POINTER(kerna_array_broadcast(good[ARRAY], SHAPE(4), NULL));
  NEEDS_POINTER(kerna_array_broadcast(good[ARRAY], 1, NULL, OUT));
  NEEDS_POINTER(kerna_array_reinterpret(good[ARRAY], KERNA_INT32, 0, KERNA_ROW_MAJOR, NULL));
  NEEDS_POINTER(kerna_texture_create(good[ARRAY], NULL, NULL));
  NEEDS_POINTER(kerna_module_load(good[CONTEXT], NULL, NULL, OUT));
  NEEDS_POINTER(kerna_module_load(good[CONTEXT], vadd_path(), NULL, NULL));
  NEEDS_POINTER(kerna_module_compile(good[CONTEXT], NULL, 10, NULL, OUT));
  NEEDS_POINTER(kerna_module_get_info(good[MODULE], NULL));
  NEEDS_POINTER(kerna_module_get_function_name(good[MODULE], 0, NULL));
  NEEDS_POINTER(kerna_module_get_function(good[MODULE], NULL, OUT));
  NEEDS_POINTER(kerna_module_get_function(good[MODULE], "vadd", NULL));
  NEEDS_POINTER(kerna_module_declare_function(good[MODULE], "vadd", NULL, OUT));
  NEEDS_POINTER(kerna_module_get_variable(good[MODULE], NULL, KERNA_INT32, 0, OUT));
  NEEDS_POINTER(kerna_function_get_info(good[FUNCTION], NULL));
  NEEDS_POINTER(kerna_function_get_param(good[FUNCTION], 0, NULL));
  NEEDS_POINTER(kerna_function_get_occupancy(good[FUNCTION], BLOCK, 0, NULL));
  NEEDS_POINTER(kerna_launch(good[FUNCTION], NULL, NULL, 0));
  NEEDS_POINTER(kerna_launch(good[FUNCTION], ONE_THREAD, NULL, 3));
  NEEDS_POINTER(kerna_launch_threads(good[FUNCTION], NULL, NULL, 0));
  EXPECT_EQUAL(memory_now().used_bytes, used);
}
