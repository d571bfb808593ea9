// A dot product in C: blocks reduce in shared memory, and events time the kernel.
#include <kerna/kerna.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = (1 << 20) + 3, BLOCKS = 512, BLOCK = 256 };

static void check(kerna_status status) {
  if (status == KERNA_OK) return;
  fprintf(stderr, "%s\n", kerna_last_error());
  exit(EXIT_FAILURE);
}

static kerna_function load_kernel(kerna_context context, kerna_backend backend) {
  const char* asked = getenv("GALLERY_KERNELS");
  const char* path = backend == KERNA_BACKEND_CUDA || (asked && strcmp(asked, "cuda") == 0)
                         ? "examples/gallery/kernels/dot.cu"
                         : "examples/gallery/kernels/dot.cl";
  kerna_module module;
  kerna_function kernel;
  check(kerna_module_load(context, path, NULL, &module));
  check(kerna_module_get_function(module, "partial_dots", &kernel));
  check(kerna_module_release(module));
  return kernel;
}

static kerna_array to_device(kerna_context context, const float* host, int64_t count) {
  kerna_array array;
  check(kerna_array_empty(context, KERNA_FLOAT32, 1, &count, NULL, &array));
  check(kerna_array_upload(array, host, count * sizeof *host));
  return array;
}

static double timed_launch(kerna_function kernel, const kerna_launch_config* config,
                           const kerna_arg* args, uint32_t count) {
  kerna_event start, end;
  double seconds;
  check(kerna_launch(kernel, config, args, count));  // The first launch may still compile.
  check(kerna_event_record(config->stream, &start));
  check(kerna_launch(kernel, config, args, count));
  check(kerna_event_record(config->stream, &end));
  check(kerna_event_elapsed(start, end, &seconds));
  check(kerna_event_release(start));
  check(kerna_event_release(end));
  return seconds;
}

int main(void) {
  static float host_a[COUNT], host_b[COUNT], host_partial[BLOCKS];
  double expected = 0;
  for (int i = 0; i < COUNT; ++i) {
    host_a[i] = (float)rand() / (float)RAND_MAX;
    host_b[i] = (float)rand() / (float)RAND_MAX;
    expected += (double)host_a[i] * host_b[i];
  }

  kerna_device device;
  kerna_device_info info = {.struct_size = sizeof info};
  kerna_context context;
  kerna_stream stream;
  check(kerna_device_find(NULL, &device));
  check(kerna_device_get_info(device, &info));
  check(kerna_context_create(device, &context));
  check(kerna_stream_create(context, &stream));
  kerna_function kernel = load_kernel(context, info.backend);
  kerna_array a = to_device(context, host_a, COUNT), b = to_device(context, host_b, COUNT);
  kerna_array partial = to_device(context, host_partial, BLOCKS);

  const kerna_launch_config config = {.struct_size = sizeof config,
                                      .grid = {BLOCKS},
                                      .block = {BLOCK},
                                      .shared_bytes = BLOCK * sizeof(float),
                                      .stream = stream};
  const kerna_arg args[] = {kerna_arg_array(a), kerna_arg_array(b), kerna_arg_array(partial),
                            kerna_arg_int(COUNT)};
  const double seconds = timed_launch(kernel, &config, args, 4);
  check(kerna_array_to_host(partial, host_partial, sizeof host_partial));

  double dot = 0;
  for (int block = 0; block < BLOCKS; ++block) dot += host_partial[block];
  printf("dot product of %d floats on %s: %.3f ms; %.2f, and a plain loop gives %.2f\n", COUNT,
         info.name, seconds * 1e3, dot, expected);

  check(kerna_array_release(a));
  check(kerna_array_release(b));
  check(kerna_array_release(partial));
  check(kerna_function_release(kernel));
  check(kerna_stream_release(stream));
  check(kerna_context_release(context));
  return fabs(dot - expected) < 1e-6 * expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
