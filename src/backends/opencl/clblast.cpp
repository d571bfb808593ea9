// BLAS through CLBlast's C interface.
#include "backends/opencl/objects.hpp"
#include "support/error.hpp"
#include "support/vendor_libraries.hpp"

namespace kerna::opencl {
namespace {

using Routine = backend::BlasCall::Routine;

constexpr int column_major = 102;
constexpr int not_transposed = 111;
constexpr int transposed = 112;

template <class T>
struct Routines {
  Routines(const Library& library, char letter) {
    const auto name = [&](const char* routine) { return text("CLBlast{}{}", letter, routine); };
    library.bind(gemm, name("gemm").c_str());
    library.bind(gemv, name("gemv").c_str());
    library.bind(dot, name("dot").c_str());
    library.bind(axpy, name("axpy").c_str());
  }

  struct Operand {
    explicit Operand(const backend::BlasOperand& given)
        : buffer(memory_of(given.place).as_buffer()),
          offset(given.place.offset / sizeof(T)),
          stride(static_cast<size_t>(given.stride)),
          form(given.is_transposed ? transposed : not_transposed) {}

    cl_mem buffer;
    size_t offset;
    size_t stride;
    int form;
  };

  int run(cl_command_queue queue, const backend::BlasCall& call) const {
    const auto alpha = static_cast<T>(call.alpha);
    const auto beta = static_cast<T>(call.beta);
    const auto size = [](int64_t extent) { return static_cast<size_t>(extent); };
    const Operand a(call.a), b(call.b), c(call.c);
    switch (call.routine) {
      case Routine::gemm:
        return gemm(column_major, a.form, b.form, size(call.m), size(call.n), size(call.k), alpha,
                    a.buffer, a.offset, a.stride, b.buffer, b.offset, b.stride, beta, c.buffer,
                    c.offset, c.stride, &queue, nullptr);
      case Routine::gemv:
        return gemv(column_major, a.form, size(call.stored_rows()), size(call.stored_columns()),
                    alpha, a.buffer, a.offset, a.stride, b.buffer, b.offset, b.stride, beta,
                    c.buffer, c.offset, c.stride, &queue, nullptr);
      case Routine::dot:
        return dot(size(call.k), c.buffer, c.offset, a.buffer, a.offset, a.stride, b.buffer,
                   b.offset, b.stride, &queue, nullptr);
      default:
        return axpy(size(call.m), alpha, a.buffer, a.offset, a.stride, c.buffer, c.offset, c.stride,
                    &queue, nullptr);
    }
  }

  int (*gemm)(int, int, int, size_t, size_t, size_t, T, cl_mem, size_t, size_t, cl_mem, size_t,
              size_t, T, cl_mem, size_t, size_t, cl_command_queue*, cl_event*);
  int (*gemv)(int, int, size_t, size_t, T, cl_mem, size_t, size_t, cl_mem, size_t, size_t, T,
              cl_mem, size_t, size_t, cl_command_queue*, cl_event*);
  int (*dot)(size_t, cl_mem, size_t, cl_mem, size_t, size_t, cl_mem, size_t, size_t,
             cl_command_queue*, cl_event*);
  int (*axpy)(size_t, T, cl_mem, size_t, size_t, cl_mem, size_t, size_t, cl_command_queue*,
              cl_event*);
};

struct Clblast {
  const Library library = clblast_library();
  const Routines<float> floats{library, 'S'};
  const Routines<double> doubles{library, 'D'};
};

const Clblast& clblast() {
  static const auto& opened = *new Clblast;
  return opened;
}

}  // namespace

void open_clblast() { clblast(); }

void run_clblast(cl_command_queue queue, const backend::BlasCall& call) {
  for (const backend::BlasOperand* operand : {&call.a, &call.b, &call.c}) {
    update_mirror(queue, memory_of(operand->place), operand->span);
  }
  // CLBlast passes on OpenCL's codes, and has its own below -1000.
  const cl_int code = call.dtype == KERNA_FLOAT32 ? clblast().floats.run(queue, call)
                                                  : clblast().doubles.run(queue, call);
  check({code, "CLBlast"}, "run the BLAS routine");
  update_from_mirror(queue, memory_of(call.c.place), call.c.span);
}

}  // namespace kerna::opencl
