// What cuBLAS's calls share. Its header is not needed to build: each of its enums is an int here,
// each pointer to numbers is untyped, and a call is written once, for a type given at run time.
#pragma once

#include "views.hpp"
#include "work.hpp"

namespace kerna::cudart::cublas {

enum Status {
  success = 0,
  not_initialized = 1,
  alloc_failed = 3,
  invalid_value = 7,
  mapping_error = 11,
  execution_failed = 13,
  not_supported = 15,
};

using Id = struct cublasContext*;

// A mistake that cuBLAS returns, and that leaves CUDA's last error alone.
struct Refusal {
  Status status;
  std::string message;
};

// `rule` is as "lda >= m".
void require(bool is_met, const char* rule);

// A factor such as alpha. One in device memory is read when its work is enqueued.
class Factor {
 public:
  explicit Factor(double value);
  Factor(const void* pointer, kerna_dtype dtype, bool is_on_device);

  bool is_known_zero() const;
  // This waits for the stream if it is in device memory.
  Factor read(const Stream& queue) const;
  // It points into this object.
  kerna_arg argument() const;

 private:
  kerna_dtype dtype_;
  std::array<uint64_t, 2> bits_{};
  View on_device_;
};

// What a cublasHandle_t stands for.
struct BlasContext {
  Factor factor(const void* pointer, kerna_dtype dtype) const;
  void submit(Work::Enqueue enqueue) const;
  // Has `compute` store one number, which goes where the pointer mode says.
  void give(void* result, kerna_dtype dtype,
            const std::function<void(const View&, const Stream&)>& compute) const;

  cudaStream_t stream = nullptr;
  bool has_device_pointers = false;
  int math_mode = 0;
};

// Runs the body of an entry point.
Status run(Id handle, const std::function<void(BlasContext&)>& body, const char* name);

// With a negative increment, BLAS counts from the far end.
View vector(const void* start, kerna_dtype dtype, int count, int increment, const char* role);

// Sets y to alpha x + beta y, where a factor of 0 leaves its term unread.
void axpby(const Factor& alpha, const View& x, const Factor& beta, const View& y,
           const Stream& queue);

// Runs C text on the arguments, which are its operands; see kerna_operation_run().
void compute(const char* code, const std::vector<kerna_operand>& operands,
             std::initializer_list<View> arguments, const Stream& queue,
             const char* preamble = nullptr);

}  // namespace kerna::cudart::cublas

// Defines an entry point whose first parameter is `handle`, as a call of `body` with its state.
#define CUBLAS_ENTRY(name, parameters, body, ...)                            \
  extern "C" Status name parameters {                                        \
    return run(                                                              \
        handle, [&](BlasContext& blas) { body(blas, __VA_ARGS__); }, #name); \
  }
