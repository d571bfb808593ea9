// The OpenCL C that surrounds a translated kernel's own code.
#pragma once

namespace kerna::ptx::runtime {

// runtime_numbers.cpp
extern const char* const integers;
extern const char* const floats;

// runtime_kernel.cpp
extern const char* const basics;
extern const char* const thread_form;
extern const char* const block_form;
extern const char* const functions_start;
extern const char* const functions_end;
extern const char* const block_kernel_start;
extern const char* const block_kernel_end;

// runtime_scheduler.cpp
extern const char* const points;
extern const char* const scheduler;
extern const char* const sweeper;

// runtime_services.cpp
extern const char* const reports;
extern const char* const printing;
extern const char* const heap;
extern const char* const textures;

// runtime_checks.cpp
extern const char* const checks;

}  // namespace kerna::ptx::runtime
