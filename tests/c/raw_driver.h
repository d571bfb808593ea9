// The drivers themselves, called as an application that shares a device with Kerna would.
#ifndef KERNA_TESTS_RAW_DRIVER_H
#define KERNA_TESTS_RAW_DRIVER_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "fixtures.h"

// Declared only for their types: CU and CL look them up.
int cuCtxCreate_v2(void** context, unsigned flags, int device);
int cuCtxDestroy_v2(void* context);
int cuCtxGetCurrent(void** context);
int cuCtxPopCurrent_v2(void** context);
int cuCtxPushCurrent_v2(void* context);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuLaunchHostFunc(void* stream, void (*function)(void*), void* argument);
int cuLinkAddData_v2(void* link, int kind, const void* data, size_t bytes, const char* name,
                     unsigned option_count, int* options, void** values);
int cuLinkComplete(void* link, void** cubin, size_t* bytes);
int cuLinkCreate_v2(unsigned option_count, int* options, void** values, void** link);
int cuLinkDestroy(void* link);
int cuMemAlloc_v2(uint64_t* address, size_t bytes);
int cuMemFree_v2(uint64_t address);
int cuMemcpyDtoHAsync_v2(void* host, uint64_t address, size_t bytes, void* stream);
int cuMemsetD32Async(uint64_t address, unsigned value, size_t count, void* stream);
int cuStreamCreate(void** stream, unsigned flags);
int cuStreamDestroy_v2(void* stream);
int cuStreamSynchronize(void* stream);

void* driver_symbol(const char* library, const char* name);
#define CU(name) ((__typeof__(&name))driver_symbol("libcuda.so.1", #name))
#define CL(name) ((__typeof__(&name))driver_symbol("libOpenCL.so.1", #name))

#define ASSERT_DRIVER(call)                       \
  do {                                            \
    const int code = (call);                      \
    ASSERT(code == 0, "%s gave %d", #call, code); \
  } while (0)

// The same, with the tested device's CUDA context current only for that call.
#define ASSERT_IN_CONTEXT(call)                               \
  do {                                                        \
    ASSERT_DRIVER(CU(cuCtxPushCurrent_v2)(native_context())); \
    ASSERT_DRIVER(call);                                      \
    ASSERT_DRIVER(CU(cuCtxPopCurrent_v2)(&(void*){NULL}));    \
  } while (0)

void* native_context(void);
void* native_stream(kerna_stream stream);

// These two last until the test ends. The memory is a CUdeviceptr or a cl_mem.
void* new_raw_stream(void);
kerna_native_memory new_raw_memory(size_t bytes);

// Enqueues a fill of int32 elements.
void raw_fill(void* stream, kerna_native_memory memory, int32_t value, size_t count);
// Reads int32 elements after the stream's earlier work.
const int32_t* raw_read(void* stream, kerna_native_memory memory, size_t count);

// A gate holds up a stream's later work until it opens, so a test can be sure that work is pending.
// It opens by itself after some seconds, so a call that wrongly waits fails and does not hang.
struct gate;
struct gate* close_gate(kerna_stream stream);
bool is_closed(const struct gate* gate);
// Fails the test if the gate had already opened by itself.
#define OPEN_GATE(gate) EXPECT(open_gate(gate), "a call waited for the device")
bool open_gate(struct gate* gate);

// Holds up the stream for long enough that work which should follow it, and does not, runs first.
void delay(kerna_stream stream);

#endif
