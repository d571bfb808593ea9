#include "backends/opencl/driver.hpp"

#include "support/error.hpp"
#include "support/library.hpp"

namespace kerna::opencl {
namespace {

const char* error_name(cl_int code) {
#define KERNA_NAME(error) \
  case error: return #error
  switch (code) {
    KERNA_NAME(CL_DEVICE_NOT_AVAILABLE);
    KERNA_NAME(CL_COMPILER_NOT_AVAILABLE);
    KERNA_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    KERNA_NAME(CL_OUT_OF_RESOURCES);
    KERNA_NAME(CL_OUT_OF_HOST_MEMORY);
    KERNA_NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
    KERNA_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED);
    KERNA_NAME(CL_BUILD_PROGRAM_FAILURE);
    KERNA_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    KERNA_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    KERNA_NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    KERNA_NAME(CL_INVALID_VALUE);
    KERNA_NAME(CL_INVALID_DEVICE);
    KERNA_NAME(CL_INVALID_CONTEXT);
    KERNA_NAME(CL_INVALID_COMMAND_QUEUE);
    KERNA_NAME(CL_INVALID_MEM_OBJECT);
    KERNA_NAME(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    KERNA_NAME(CL_INVALID_IMAGE_SIZE);
    KERNA_NAME(CL_INVALID_BINARY);
    KERNA_NAME(CL_INVALID_BUILD_OPTIONS);
    KERNA_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    KERNA_NAME(CL_INVALID_KERNEL_NAME);
    KERNA_NAME(CL_INVALID_ARG_VALUE);
    KERNA_NAME(CL_INVALID_ARG_SIZE);
    KERNA_NAME(CL_INVALID_KERNEL_ARGS);
    KERNA_NAME(CL_INVALID_WORK_GROUP_SIZE);
    KERNA_NAME(CL_INVALID_WORK_ITEM_SIZE);
    KERNA_NAME(CL_INVALID_EVENT);
    KERNA_NAME(CL_INVALID_OPERATION);
    KERNA_NAME(CL_INVALID_BUFFER_SIZE);
    KERNA_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    default: return "OpenCL error";
  }
#undef KERNA_NAME
}

kerna_status status_of(cl_int code) {
  switch (code) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY: return KERNA_ERROR_OUT_OF_MEMORY;
    case CL_IMAGE_FORMAT_NOT_SUPPORTED: return KERNA_ERROR_UNSUPPORTED;
    default: return KERNA_ERROR_DRIVER;
  }
}

}  // namespace

Driver cl;

void open_driver() {
  Library loader({"libOpenCL.so.1"}, "the OpenCL loader",
                 "Install it and a driver; on Debian, ocl-icd-libopencl1 and, for the CPU, "
                 "pocl-opencl-icd.");
  loader.honour_preloading();  // That is how the oclgrind command works.
#define KERNA_REQUIRED(name) loader.bind(cl.name, #name);
#define KERNA_OPTIONAL(name) loader.bind_optional(cl.name, #name);
  KERNA_OPENCL_FUNCTIONS(KERNA_REQUIRED, KERNA_OPTIONAL)
#undef KERNA_REQUIRED
#undef KERNA_OPTIONAL
}

void fail_call(cl_int code, const char* doing) {
  throw Error(status_of(code), text("cannot {}: {} ({}).", doing, error_name(code), code), code);
}

}  // namespace kerna::opencl
