#include "raw_driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <time.h>

void* driver_symbol(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* symbol = handle ? dlsym(handle, name) : NULL;
  ASSERT(symbol, "cannot find %s in %s", name, library);
  return symbol;
}

void* native_context(void) {
  void* native = NULL;
  ASSERT_OK(kerna_context_get_native(tested.context, &native));
  return native;
}

void* native_stream(kerna_stream stream) {
  void* native = NULL;
  ASSERT_OK(kerna_stream_get_native(stream, &native));
  return native;
}

static void destroy_raw_stream(void* stream) {
  ASSERT_OK(kerna_context_synchronize(tested.context));
  if (tested.is_cuda) {
    ASSERT_IN_CONTEXT(CU(cuStreamDestroy_v2)(stream));
  } else {
    ASSERT_DRIVER(CL(clReleaseCommandQueue)(stream));
  }
}

void* new_raw_stream(void) {
  void* stream = NULL;
  if (tested.is_cuda) {
    enum { non_blocking = 1 };
    ASSERT_IN_CONTEXT(CU(cuStreamCreate)(&stream, non_blocking));
  } else {
    stream = CL(clCreateCommandQueue)(native_context(), tested.info.native, 0, NULL);
  }
  ASSERT(stream, "cannot make a native stream");
  at_test_end(destroy_raw_stream, stream);
  return stream;
}

static void free_raw_memory(void* memory) {
  ASSERT_OK(kerna_context_synchronize(tested.context));
  if (tested.is_cuda) {
    ASSERT_IN_CONTEXT(CU(cuMemFree_v2)((uintptr_t)memory));
  } else {
    ASSERT_DRIVER(CL(clReleaseMemObject)(memory));
  }
}

kerna_native_memory new_raw_memory(size_t bytes) {
  kerna_native_memory memory = {.struct_size = sizeof memory};
  if (tested.is_cuda) {
    ASSERT_IN_CONTEXT(CU(cuMemAlloc_v2)(&memory.address, bytes));
  } else {
    memory.buffer = CL(clCreateBuffer)(native_context(), CL_MEM_READ_WRITE, bytes, NULL, NULL);
    ASSERT(memory.buffer, "cannot make a buffer");
  }
  at_test_end(free_raw_memory, tested.is_cuda ? (void*)memory.address : memory.buffer);
  return memory;
}

// The caller releases it. A CPU's shared memory becomes a buffer as it would for CLBlast.
static cl_mem buffer_of(kerna_native_memory memory, size_t bytes) {
  if (memory.buffer) {
    ASSERT_DRIVER(CL(clRetainMemObject)(memory.buffer));
    return memory.buffer;
  }
  cl_mem buffer =
      CL(clCreateBuffer)(native_context(), CL_MEM_USE_HOST_PTR, bytes, (void*)memory.address, NULL);
  ASSERT(buffer, "cannot make a buffer over shared memory");
  return buffer;
}

void raw_fill(void* stream, kerna_native_memory memory, int32_t value, size_t count) {
  if (tested.is_cuda) {
    ASSERT_IN_CONTEXT(CU(cuMemsetD32Async)(memory.address, (unsigned)value, count, stream));
    return;
  }
  cl_mem buffer = buffer_of(memory, 4 * count);
  ASSERT_DRIVER(
      CL(clEnqueueFillBuffer)(stream, buffer, &value, 4, memory.offset, 4 * count, 0, NULL, NULL));
  ASSERT_DRIVER(CL(clReleaseMemObject)(buffer));
}

const int32_t* raw_read(void* stream, kerna_native_memory memory, size_t count) {
  int32_t* host = poisoned(4 * count);
  if (tested.is_cuda) {
    ASSERT_IN_CONTEXT(CU(cuMemcpyDtoHAsync_v2)(host, memory.address, 4 * count, stream));
    ASSERT_IN_CONTEXT(CU(cuStreamSynchronize)(stream));
    return host;
  }
  cl_mem buffer = buffer_of(memory, 4 * count);
  ASSERT_DRIVER(CL(clEnqueueReadBuffer)(stream, buffer, CL_TRUE, memory.offset, 4 * count, host, 0,
                                        NULL, NULL));
  ASSERT_DRIVER(CL(clReleaseMemObject)(buffer));
  return host;
}

// A thread opens the gate: on OpenCL by completing a user event, on CUDA by letting a host function
// return.
struct gate {
  struct timespec deadline;
  sem_t asked, opened, passed;
  bool opened_by_itself;
  cl_event event;
  pthread_t keeper;
};

static void* keep_gate(void* argument) {
  struct gate* gate = argument;
  if (sem_timedwait(&gate->asked, &gate->deadline) != 0) {
    __atomic_store_n(&gate->opened_by_itself, true, __ATOMIC_SEQ_CST);
  }
  if (gate->event) ASSERT_DRIVER(CL(clSetUserEventStatus)(gate->event, CL_COMPLETE));
  sem_post(&gate->opened);
  return NULL;
}

static void wait_at_gate(void* argument) {
  struct gate* gate = argument;
  sem_wait(&gate->opened);
  sem_post(&gate->passed);
}

bool is_closed(const struct gate* gate) {
  return !__atomic_load_n(&gate->opened_by_itself, __ATOMIC_SEQ_CST);
}

bool open_gate(struct gate* gate) {
  const bool was_closed = is_closed(gate);
  sem_post(&gate->asked);
  return was_closed;
}

static void remove_gate(void* argument) {
  struct gate* gate = argument;
  open_gate(gate);
  pthread_join(gate->keeper, NULL);
  if (gate->event) {
    ASSERT_DRIVER(CL(clReleaseEvent)(gate->event));
  } else {
    sem_wait(&gate->passed);
  }
}

static struct gate* hold(kerna_stream stream, int64_t nanoseconds) {
  struct gate* gate = memset(poisoned(sizeof *gate), 0, sizeof *gate);
  sem_init(&gate->asked, 0, 0);
  sem_init(&gate->opened, 0, 0);
  sem_init(&gate->passed, 0, 0);
  void* native = native_stream(stream);
  if (tested.is_cuda) {
    ASSERT_IN_CONTEXT(CU(cuLaunchHostFunc)(native, wait_at_gate, gate));
  } else {
    gate->event = CL(clCreateUserEvent)(native_context(), NULL);
    ASSERT_DRIVER(CL(clEnqueueBarrierWithWaitList)(native, 1, &gate->event, NULL));
  }
  clock_gettime(CLOCK_REALTIME, &gate->deadline);
  nanoseconds += gate->deadline.tv_nsec;
  gate->deadline.tv_sec += nanoseconds / (1000 * MILLISECOND);
  gate->deadline.tv_nsec = nanoseconds % (1000 * MILLISECOND);
  ASSERT_DRIVER(pthread_create(&gate->keeper, NULL, keep_gate, gate));
  at_test_end(remove_gate, gate);
  return gate;
}

struct gate* close_gate(kerna_stream stream) {
  return hold(stream, (tested.info.is_cpu ? 15000 : 2000) * MILLISECOND);
}

void delay(kerna_stream stream) { hold(stream, 20 * MILLISECOND); }
