// What the tests that run translated kernels share.
#ifndef KERNA_TESTS_RUNNING_H
#define KERNA_TESTS_RUNNING_H

#include "harness.h"

#define KERNELS "tests/translate/"

// Skips the test unless the device runs all that can be translated.
void require_cpu(void);

// `option` may be null.
kerna_module load_module(const char* path, bool checks, const char* option);

kerna_array upload_ints(const int32_t* values, int64_t count);
const int32_t* download_ints(kerna_array array, int64_t count);

#define LAUNCH(module, name, blocks, threads, ...)                         \
  launch_kernel(module, name, blocks, threads, (kerna_arg[]){__VA_ARGS__}, \
                COUNT(((kerna_arg[]){__VA_ARGS__})))

void launch_kernel(kerna_module module, const char* name, uint64_t blocks, uint64_t threads,
                   const kerna_arg* args, uint32_t count);

#endif
