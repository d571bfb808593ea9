// The sanitizers' settings, compiled in so that they hold however a suite is started.

const char* __asan_default_options(void);
const char* __lsan_default_options(void);
const char* __lsan_default_suppressions(void);

// CUDA maps memory in the gap that AddressSanitizer would guard. GCC 12's guess at the size of a
// loaded library's thread-local block is now and then wild, which crashes the check for leaks.
const char* __asan_default_options(void) {
  return "allocator_may_return_null=1:protect_shadow_gap=0:intercept_tls_get_addr=0";
}

// Two frames, malloc and its caller, so that a suppression matches only what that library itself
// allocated, and not what Kerna allocates beneath it.
const char* __lsan_default_options(void) { return "malloc_context_size=2:print_suppressions=0"; }

const char* __lsan_default_suppressions(void) {
  return "leak:libpocl\n"
         "leak:libLLVM\n"
         "leak:libnvJitLink\n"
         "leak:libclang-cpp\n";
}
