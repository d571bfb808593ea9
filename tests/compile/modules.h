// What the tests of modules share. Their kernels are written once for both languages.
#ifndef KERNA_TESTS_MODULES_H
#define KERNA_TESTS_MODULES_H

#include "harness.h"

#define OPTIONS(...) \
  (&(kerna_module_options){.struct_size = sizeof(kerna_module_options), __VA_ARGS__})

// "cu" or "cl", for the tested device.
const char* source_extension(void);

// The lines of `before`, then on one line a kernel `store` that writes the int `expression`.
const char* storing_source(const char* before, const char* expression);

const char* write_text(const char* path, const char* text);

// Each ends the test if it fails.
kerna_module load_file(const char* path, const kerna_module_options* options);
kerna_module load_text(const char* text, const kerna_module_options* options);
kerna_function function_of(kerna_module module, const char* name);
kerna_module_info info_of(kerna_module module);

kerna_status try_file(const char* path, const kerna_module_options* options);
kerna_status try_text(const char* text, const kerna_module_options* options);

// Runs a kernel in one block on a copy of `data`, its first argument, and copies that back.
void run_on(kerna_function function, uint64_t threads, kerna_dtype dtype, void* data, int64_t count,
            const kerna_arg* more_args, uint32_t more_count);

// What the module's kernel `store` writes.
int32_t stored_by(kerna_module module);

#endif
