// OpenCL, called directly, on a queue of its own with nothing switched on.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <fstream>
#include <kerna/kerna.hpp>
#include <memory>
#include <sstream>

#include "raw_library.hpp"

namespace bench {

class OpenCl {
  void* library_ = open_library({"libOpenCL.so.1"});

 public:
#define BENCH_FIND(name) decltype(&::name) name = find_symbol<decltype(::name)>(library_, #name)
  BENCH_FIND(clBuildProgram);
  BENCH_FIND(clCreateBuffer);
  BENCH_FIND(clCreateCommandQueue);
  BENCH_FIND(clCreateKernel);
  BENCH_FIND(clCreateProgramWithSource);
  BENCH_FIND(clEnqueueNDRangeKernel);
  BENCH_FIND(clEnqueueReadBuffer);
  BENCH_FIND(clEnqueueWriteBuffer);
  BENCH_FIND(clFinish);
  BENCH_FIND(clReleaseCommandQueue);
  BENCH_FIND(clReleaseKernel);
  BENCH_FIND(clReleaseMemObject);
  BENCH_FIND(clReleaseProgram);
  BENCH_FIND(clSetKernelArg);
#undef BENCH_FIND

  template <class Handle>
  using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

  explicit OpenCl(const kerna::Context& context)
      : context_(static_cast<cl_context>(context.native())),
        device_(static_cast<cl_device_id>(context.device().info().native)),
        queue_(create(clCreateCommandQueue, context_, device_, 0), clReleaseCommandQueue) {}

  static void check(cl_int code) {
    if (code != CL_SUCCESS) throw std::runtime_error("OpenCL gave " + std::to_string(code));
  }

  cl_command_queue queue() const { return queue_.get(); }

  Owned<cl_mem> allocate(size_t bytes) const {
    return {create(clCreateBuffer, context_, CL_MEM_READ_WRITE, bytes, nullptr),
            clReleaseMemObject};
  }

  Owned<cl_kernel> load_kernel(const char* path, const char* name) const {
    return compile_kernel((std::ostringstream() << std::ifstream(path).rdbuf()).str(), name, "");
  }

  Owned<cl_kernel> compile_kernel(const std::string& source, const char* name,
                                  const char* options) const {
    const char* text = source.c_str();
    const Owned<cl_program> program(create(clCreateProgramWithSource, context_, 1, &text, nullptr),
                                    clReleaseProgram);
    check(clBuildProgram(program.get(), 1, &device_, options, nullptr, nullptr));
    return {create(clCreateKernel, program.get(), name), clReleaseKernel};
  }

  void finish() const { check(clFinish(queue())); }

  void upload(cl_mem buffer, const void* host, size_t bytes) const {
    check(clEnqueueWriteBuffer(queue(), buffer, CL_TRUE, 0, bytes, host, 0, nullptr, nullptr));
    finish();
  }

  void download(void* host, cl_mem buffer, size_t bytes) const {
    check(clEnqueueReadBuffer(queue(), buffer, CL_TRUE, 0, bytes, host, 0, nullptr, nullptr));
  }

 private:
  template <class Function, class... Args>
  static std::invoke_result_t<Function, Args..., cl_int*> create(Function function, Args... args) {
    cl_int code = CL_SUCCESS;
    const auto object = function(args..., &code);
    check(code);
    return object;
  }

  cl_context context_;
  cl_device_id device_;
  Owned<cl_command_queue> queue_;
};

}  // namespace bench
