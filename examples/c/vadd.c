// Adds two arrays on the best device, from PTX.
#include <kerna/kerna.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000 };

static void check(kerna_status status) {
  if (status == KERNA_OK) return;
  fprintf(stderr, "%s\n", kerna_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  kerna_device device;
  kerna_device_info info = {.struct_size = sizeof info};
  kerna_context context;
  check(kerna_device_find(NULL, &device));
  check(kerna_device_get_info(device, &info));
  check(kerna_context_create(device, &context));

  const char* path = "ptx/vadd.ptx";
  kerna_module module;
  kerna_function vadd;
  check(kerna_module_load(context, path, NULL, &module));
  check(kerna_module_get_function(module, "vadd", &vadd));

  float host_a[COUNT], host_b[COUNT], sum[COUNT];
  for (int i = 0; i < COUNT; ++i) {
    host_a[i] = (float)i + 1;
    host_b[i] = (float)i / 4;
  }
  const int64_t shape[] = {COUNT};
  kerna_array a, b, c;
  check(kerna_array_empty(context, KERNA_FLOAT32, 1, shape, NULL, &a));
  check(kerna_array_empty(context, KERNA_FLOAT32, 1, shape, NULL, &b));
  check(kerna_array_zeros(context, KERNA_FLOAT32, 1, shape, NULL, &c));
  check(kerna_array_upload(a, host_a, sizeof host_a));
  check(kerna_array_upload(b, host_b, sizeof host_b));

  const kerna_launch_config config = {.struct_size = sizeof config, .grid = {COUNT}};
  const kerna_arg args[] = {kerna_arg_array(a), kerna_arg_array(b), kerna_arg_array(c)};
  check(kerna_launch_threads(vadd, &config, args, 3));
  check(kerna_array_to_host(c, sum, sizeof sum));

  int right = 0;
  for (int i = 0; i < COUNT; ++i) right += sum[i] == host_a[i] + host_b[i];
  printf("C: %s on %s (%s)\n", path, info.name, info.id);
  printf("a + b = [%g, %g, ..., %g]; %d of %d are right\n", sum[0], sum[1], sum[COUNT - 1], right,
         COUNT);

  // Any order would do.
  check(kerna_array_release(a));
  check(kerna_array_release(b));
  check(kerna_array_release(c));
  check(kerna_function_release(vadd));
  check(kerna_module_release(module));
  check(kerna_context_release(context));
  return right == COUNT ? EXIT_SUCCESS : EXIT_FAILURE;
}
