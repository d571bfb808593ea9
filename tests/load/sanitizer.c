// ThreadSanitizer's settings, compiled in so that they hold however the suite is started.

const char* __tsan_default_options(void);
const char* __tsan_default_suppressions(void);

const char* __tsan_default_options(void) { return "halt_on_error=1"; }

// PoCL and its compiler are not instrumented, so their atomics are unseen. These lines ignore only
// the calls that those libraries themselves make. That takes in their locks too, which would
// otherwise order Kerna's threads by luck and hide its races.
const char* __tsan_default_suppressions(void) {
  return "called_from_lib:libpocl.so\n"
         "called_from_lib:libpocl-devices-pthread.so\n"
         "called_from_lib:libLLVM-\n"
         "called_from_lib:libclang-cpp.so\n";
}
