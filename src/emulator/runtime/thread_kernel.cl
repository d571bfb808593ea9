// A translated kernel in the thread form: each work-item runs one thread.

#include "emulator/runtime/basics.cl"

#define IS_SHARED(at) false
#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#define WORKER 0
#define WORKERS 1
#define BEGIN_THREAD                                                                             \
  const uint thread_x = get_local_id(0), thread_y = get_local_id(1), thread_z = get_local_id(2); \
  const uint size_x = get_local_size(0), size_y = get_local_size(1), size_z = get_local_size(2); \
  const uint block_x = get_group_id(0), block_y = get_group_id(1), block_z = get_group_id(2);    \
  const uint thread = thread_x + size_x * (thread_y + size_y * thread_z);                        \
  DECLARE_FRAME

// A slot that may be an address holds an offset into a buffer, which is an argument of its own.
#define AS_PARAMETER(offset) , global uchar* buffer##offset
#define ADD_BUFFER(offset) launch.slots[offset / 8] += (ulong)buffer##offset;

kernel void KERNEL_NAME(const struct Launch given, global uchar* memory EACH_BUFFER(AS_PARAMETER)) {
  // On PoCL, a write to a struct that was passed by value reaches the other work-items too.
  struct Launch launch = given;
  EACH_BUFFER(ADD_BUFFER)
  BEGIN_THREAD
#include "generated/regions.cl"
}
