// Long runs leave the process no larger than it was once it had warmed up.
#include <dirent.h>
#include <malloc.h>

#include "load.h"

struct footprint {
  int64_t heap_kib, resident_kib, threads, files;
};

static int64_t entries_in(const char* path) {
  DIR* folder = opendir(path);
  ASSERT(folder, "cannot list %s", path);
  int64_t count = 0;
  while (readdir(folder)) ++count;
  closedir(folder);
  return count;
}

static struct footprint footprint_now(void) {
  ASSERT_OK(kerna_context_synchronize(tested.context));
  malloc_trim(0);
  const struct mallinfo2 heap = mallinfo2();
  FILE* file = fopen("/proc/self/statm", "r");
  int64_t pages = 0;
  ASSERT(file && fscanf(file, "%*d %ld", &pages) == 1, "cannot read /proc/self/statm");
  fclose(file);
  return (struct footprint){(int64_t)(heap.uordblks + heap.hblkhd) / 1024,
                            pages * getpagesize() / 1024, entries_in("/proc/self/task"),
                            entries_in("/proc/self/fd")};
}

// How much the process grows over `count` steps, after a tenth as many to warm up.
static struct footprint growth(const char* what, int64_t count, void (*step)(int64_t index)) {
  const int64_t warm_up = count / 10;
  struct footprint before = {0};
  for (int64_t i = 0; i < warm_up + count; ++i) {
    if (i == warm_up) before = footprint_now();
    if (i % (warm_up / 10 + 1) == 0) note_progress();
    step(i);
  }
  const struct footprint after = footprint_now();
  const struct footprint grown = {after.heap_kib - before.heap_kib,
                                  after.resident_kib - before.resident_kib,
                                  after.threads - before.threads, after.files - before.files};
  printf("%ld %s: heap %+ld KiB, resident %+ld KiB, threads %+ld, files %+ld\n", count, what,
         grown.heap_kib, grown.resident_kib, grown.threads, grown.files);
  return grown;
}

static bool is_flat(struct footprint grown) {
  return grown.heap_kib <= 128 && grown.resident_kib <= 8192 && grown.threads <= 0 &&
         grown.files <= 0;
}

static kerna_function offset_kernel;
static kerna_array counts;
static kerna_stream streams[2];
static int32_t launches;

// Now and then the array passes to the other stream, which takes an event.
static void launch_once(int64_t index) {
  kerna_stream stream = streams[index / 100 % 2];
  const kerna_arg array = kerna_arg_array(counts);
  ASSERT_OK(kerna_launch(offset_kernel, CONFIG(.grid = {1}, .block = {BLOCK}, .stream = stream),
                         ARGS(array, array, kerna_arg_int(1), kerna_arg_int(BLOCK))));
  // An OpenCL driver queues without bound.
  if (++launches % 1000 == 0) ASSERT_OK(kerna_stream_synchronize(stream));
}

TEST(launches_take_no_memory) {
  offset_kernel = kernel("small", "offset");
  counts = new_ints(BLOCK, launches = 0);
  streams[1] = new_stream();
  EXPECT(is_flat(growth("launches", scaled(10000000, 1), launch_once)), "the process grew");
  EXPECT_ALL(counts, launches);
}

// One of everything but a module, used and then released parent first.
static void use_context(kerna_context context, kerna_function function, int32_t amount) {
  kerna_stream stream = NULL;
  kerna_array array = NULL;
  ASSERT_OK(kerna_stream_create(context, &stream));
  ASSERT_OK(kerna_array_zeros(context, KERNA_INT32, SHAPE(BLOCK), NULL, &array));
  ASSERT_OK(kerna_context_release(context));
  new_texture(own_array(array), NULL);
  ASSERT_OK(kerna_graph_begin(own_stream(stream)));
  ASSERT_OK(launch_offset(function, array, array, amount, stream));
  ASSERT_OK(kerna_graph_launch(ended_graph(stream), stream));
  recorded_event(stream);
  if (!EXPECT_ALL(array, amount)) harness_stop();
}

static void cycle_context(int64_t index) {
  use_context(new_context(), kernel("small", "offset"), (int32_t)index);
  end_owned();
}

TEST(contexts_and_all_that_is_made_in_them_leave_nothing_behind) {
  EXPECT(is_flat(growth("context cycles", scaled(10000, 10), cycle_context)), "the process grew");
}

static void cycle_module(int64_t index) {
  kerna_context context = new_context();
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_load(context, kernel_path("small"), NULL, &module));
  kerna_function function = function_in(module, "offset");
  ASSERT_OK(kerna_module_release(module));
  use_context(context, function, (int32_t)index);
  end_owned();
}

static cl_program built(cl_program program) {
  ASSERT_DRIVER(CL(clBuildProgram)(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
  return program;
}

static unsigned char* raw_binary;
static size_t raw_binary_bytes;

static void compile_raw_binary(void) {
  const char* source = read_file(kernel_path("small"), NULL);
  cl_program program =
      built(CL(clCreateProgramWithSource)(native_context(), 1, &source, NULL, NULL));
  ASSERT_DRIVER(CL(clGetProgramInfo)(program, CL_PROGRAM_BINARY_SIZES, sizeof raw_binary_bytes,
                                     &raw_binary_bytes, NULL));
  raw_binary = poisoned(raw_binary_bytes);
  ASSERT_DRIVER(
      CL(clGetProgramInfo)(program, CL_PROGRAM_BINARIES, sizeof raw_binary, &raw_binary, NULL));
  ASSERT_DRIVER(CL(clReleaseProgram)(program));
}

// The least that any OpenCL program must do to load a cached module.
static void cycle_raw_program(int64_t index) {
  (void)index;
  cl_device_id device = tested.info.native;
  const unsigned char* binary = raw_binary;
  ASSERT_DRIVER(CL(clReleaseProgram)(built(CL(clCreateProgramWithBinary)(
      native_context(), 1, &device, &raw_binary_bytes, &binary, NULL, NULL))));
}

TEST(modules_leave_behind_no_more_than_the_driver_itself_does) {
  const int64_t count = scaled(10000, 1);
  struct footprint grown = growth("module and context cycles", count, cycle_module);
  if (!is_flat(grown) && !tested.is_cuda) {
    compile_raw_binary();
    const struct footprint drivers =
        growth("programs built by raw calls", count, cycle_raw_program);
    grown.heap_kib -= drivers.heap_kib;
    grown.resident_kib -= drivers.resident_kib;
  }
  EXPECT(is_flat(grown), "the process grew");
}
