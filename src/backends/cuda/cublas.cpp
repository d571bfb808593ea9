// BLAS through cuBLAS 12 or later, in its default math mode: float32 is never rounded to TF32.
#include <mutex>

#include "backends/cuda/objects.hpp"
#include "support/error.hpp"
#include "vendor/libraries.hpp"

namespace kerna::cuda {

using Handle = struct CublasTag*;
using Routine = backend::BlasCall::Routine;

constexpr int oldest_major = 12;  // the first with 64-bit sizes
constexpr int status_allocation_failed = 3;
constexpr int pointer_mode_host = 0;
constexpr int pointer_mode_device = 1;

template <class T>
struct Routines {
  Routines(const Library& library, char letter) {
    const auto name = [&](const char* routine) {
      return text("cublas{}{}_v2_64", letter, routine);
    };
    library.bind(gemm, name("gemm").c_str());
    library.bind(gemv, name("gemv").c_str());
    library.bind(dot, name("dot").c_str());
    library.bind(axpy, name("axpy").c_str());
  }

  int run(Handle handle, const backend::BlasCall& call) const {
    const auto alpha = static_cast<T>(call.alpha);
    const auto beta = static_cast<T>(call.beta);
    const auto at = [](const backend::BlasOperand& operand) {
      return reinterpret_cast<T*>(address_of(operand.place));
    };
    const backend::BlasOperand &a = call.a, &b = call.b, &c = call.c;
    switch (call.routine) {
      case Routine::gemm:
        return gemm(handle, a.is_transposed, b.is_transposed, call.m, call.n, call.k, &alpha, at(a),
                    a.stride, at(b), b.stride, &beta, at(c), c.stride);
      case Routine::gemv:
        return gemv(handle, a.is_transposed, call.stored_rows(), call.stored_columns(), &alpha,
                    at(a), a.stride, at(b), b.stride, &beta, at(c), c.stride);
      case Routine::dot: return dot(handle, call.k, at(a), a.stride, at(b), b.stride, at(c));
      default: return axpy(handle, call.m, &alpha, at(a), a.stride, at(c), c.stride);
    }
  }

  int (*gemm)(Handle, int, int, int64_t, int64_t, int64_t, const T*, const T*, int64_t, const T*,
              int64_t, const T*, T*, int64_t);
  int (*gemv)(Handle, int, int64_t, int64_t, const T*, const T*, int64_t, const T*, int64_t,
              const T*, T*, int64_t);
  int (*dot)(Handle, int64_t, const T*, int64_t, const T*, int64_t, T*);
  int (*axpy)(Handle, int64_t, const T*, const T*, int64_t, T*, int64_t);
};

// One handle serves all of a device's streams, since each handle takes tens of megabytes.
class Cublas {
 public:
  explicit Cublas(const Library& library) : floats_(library, 'S'), doubles_(library, 'D') {
    int (*create)(Handle*) = nullptr;
    library.bind(create, "cublasCreate_v2");
    library.bind(set_stream_, "cublasSetStream_v2");
    library.bind(set_pointer_mode_, "cublasSetPointerMode_v2");
    library.bind(status_name_, "cublasGetStatusName");
    check_status(create(&handle_), "cublasCreate");
  }

  void run(StreamHandle stream, const backend::BlasCall& call) {
    const std::lock_guard lock(mutex_);
    check_status(set_stream_(handle_, stream), "cublasSetStream");
    // A dot product's result stays on the device; alpha and beta come from the host.
    check_status(set_pointer_mode_(handle_, call.routine == Routine::dot ? pointer_mode_device
                                                                         : pointer_mode_host),
                 "cublasSetPointerMode");
    check_status(
        call.dtype == KERNA_FLOAT32 ? floats_.run(handle_, call) : doubles_.run(handle_, call),
        "the routine");
  }

 private:
  void check_status(int status, const char* call) const {
    if (status == 0) return;
    fail(status == status_allocation_failed ? KERNA_ERROR_OUT_OF_MEMORY : KERNA_ERROR_DRIVER,
         "cannot run cuBLAS: {} gave {} ({}).", call, status_name_(status), status);
  }

  const Routines<float> floats_;
  const Routines<double> doubles_;
  int (*set_stream_)(Handle, StreamHandle) = nullptr;
  int (*set_pointer_mode_)(Handle, int) = nullptr;
  const char* (*status_name_)(int) = nullptr;
  Handle handle_ = nullptr;
  std::mutex mutex_;
};

void open_cublas(Gpu& gpu) {
  gpu.cublas.get([&] {
    const int driver_version = gpu.target.driver_version;
    if (driver_version / 1000 < oldest_major) {
      fail(KERNA_ERROR_UNSUPPORTED,
           "BLAS takes cuBLAS {0} and so a driver for CUDA {0}.0, and this one is for {1}. Update "
           "it.",
           oldest_major, version_name(driver_version));
    }
    const Library library =
        cublas_library(cuda_releases_for(gpu.target.architecture, driver_version));
    const Current current(gpu.context);
    return std::make_shared<Cublas>(library);
  });
}

void run_cublas(Gpu& gpu, StreamHandle stream, const backend::BlasCall& call) {
  gpu.cublas.peek()->run(stream, call);
}

}  // namespace kerna::cuda
