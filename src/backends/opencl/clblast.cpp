// Matrix products through CLBlast's C interface, on GPUs, for which it has tuned kernels.
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "backends/opencl/objects.hpp"
#include "os/process.hpp"
#include "support/error.hpp"
#include "vendor/libraries.hpp"

namespace kerna::opencl {
namespace {

constexpr int column_major = 102;
constexpr int not_transposed = 111;
constexpr int transposed = 112;

// CLBlast passes on OpenCL's codes, and has its own below -1000.
void check_clblast(cl_int code) { check({code, "CLBlast"}, "run the BLAS routine"); }

template <class T>
struct Routines {
  Routines(const Library& library, char letter) {
    const auto name = [&](const char* routine) { return text("CLBlast{}{}", letter, routine); };
    library.bind(gemm, name("gemmWithTempBuffer").c_str());
    library.bind(gemm_scratch, name("GemmTempBufferSize").c_str());
    library.bind(override_parameters, "CLBlastOverrideParameters");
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

  static size_t size(int64_t extent) { return static_cast<size_t>(extent); }

  // A large product is padded to whole tiles in scratch memory. A small one takes the "direct"
  // kernel, which needs none.
  size_t scratch_bytes(cl_command_queue queue, const backend::BlasCall& call) const {
    const Operand a(call.a), b(call.b), c(call.c);
    size_t bytes = 0;
    check_clblast(gemm_scratch(column_major, a.form, b.form, size(call.m), size(call.n),
                               size(call.k), a.offset, a.stride, b.offset, b.stride, c.offset,
                               c.stride, &queue, &bytes));
    return bytes;
  }

  // Whether the tuning has GEMMK=1 and MWG != NWG. The C interface does not show tunings, but the
  // size of the scratch does. Only GEMMK=1 must rearrange A times B' when both are of whole tiles;
  // and a single row is padded to MWG rows, a single column to NWG columns.
  bool has_oblong_rotated_tiles(cl_command_queue queue) const {
    constexpr size_t whole = size_t{2048} * 9 * 5 * 7;  // a multiple of every tile's size
    const auto bytes_for = [&](size_t m, size_t n, size_t offset) {
      size_t bytes = 0;
      check_clblast(gemm_scratch(column_major, not_transposed, transposed, m, n, whole, offset, m,
                                 offset, n, offset, m, &queue, &bytes));
      return bytes;
    };
    return bytes_for(whole, whole, 0) != 0 && bytes_for(1, whole, 1) != bytes_for(whole, 1, 1);
  }

  void use_only_direct_kernel(cl_command_queue queue) const {
    const char* name = "XGEMM_MIN_INDIRECT_SIZE";
    const size_t never = size_t{1} << 21;  // CLBlast takes its cube.
    const auto device = query<cl_device_id>(cl.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    check_clblast(override_parameters(device, "GemmRoutine", 8 * sizeof(T), 1, &name, &never));
  }

  int run(cl_command_queue queue, const backend::BlasCall& call) const {
    T alpha, beta;
    std::memcpy(&alpha, call.alpha.data(), sizeof alpha);
    std::memcpy(&beta, call.beta.data(), sizeof beta);
    const Operand a(call.a), b(call.b), c(call.c);
    return gemm(column_major, a.form, b.form, size(call.m), size(call.n), size(call.k), alpha,
                a.buffer, a.offset, a.stride, b.buffer, b.offset, b.stride, beta, c.buffer,
                c.offset, c.stride, &queue, nullptr,
                call.scratch ? memory_of({call.scratch}).as_buffer() : nullptr);
  }

  int (*gemm)(int, int, int, size_t, size_t, size_t, T, cl_mem, size_t, size_t, cl_mem, size_t,
              size_t, T, cl_mem, size_t, size_t, cl_command_queue*, cl_event*, cl_mem);
  int (*gemm_scratch)(int, int, int, size_t, size_t, size_t, size_t, size_t, size_t, size_t, size_t,
                      size_t, cl_command_queue*, size_t*);
  int (*override_parameters)(cl_device_id, const char*, int, size_t, const char**, const size_t*);
};

// CLBlast tells its version only by its file's name. All zero if that does not.
std::array<int, 3> version_of(const Library& library) {
  std::array<int, 3> version{};
  std::sscanf(std::filesystem::path(library.file()).filename().c_str(), "libclblast.so.%d.%d.%d",
              &version[0], &version[1], &version[2]);
  return version;
}

struct Clblast {
  // Before 1.6.1 its caches fail when two threads fill them, and a change of tuning is never safe.
  template <class Use>
  auto with_routines(kerna_dtype dtype, const Use& use) const {
    const std::lock_guard lock(mutex);
    return dtype == KERNA_FLOAT32 ? use(floats) : use(doubles);
  }

  const Library library = clblast_library();
  const Routines<float> floats{library, 'S'};
  const Routines<double> doubles{library, 'D'};
  // Older ones exchange the two sides of such a tile, and write outside the result.
  const bool takes_oblong_rotated_tiles = version_of(library) >= std::array{1, 6, 3};
  mutable std::mutex mutex;
};

const Clblast& clblast() {
  static const auto& opened = *new Clblast;
  return opened;
}

bool is_clblast_installed() {
  try {
    clblast();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool suits_clblast(const backend::Description& device, const backend::BlasCall& call) {
  const auto largest = std::max({call.m * call.k, call.k * call.n, call.m * call.n});
  if ((call.dtype != KERNA_FLOAT32 && call.dtype != KERNA_FLOAT64) || call.batch > 1 ||
      call.m == 1 || call.n == 1 || static_cast<uint64_t>(largest) > device.max_blas_elements) {
    return false;
  }
  static const std::optional<bool> choice = environment_switch("KERNA_CLBLAST");
  if (choice) return *choice;
  if (device.info.is_cpu) return false;
  static const bool is_installed = is_clblast_installed();
  return is_installed;
}

void open_clblast() { clblast(); }

uint64_t prepare_clblast(cl_command_queue queue, const backend::BlasCall& call) {
  return clblast().with_routines(call.dtype, [&](const auto& routines) -> uint64_t {
    const size_t bytes = routines.scratch_bytes(queue, call);
    // Asked each time, since the program may tune CLBlast too.
    if (bytes == 0 || clblast().takes_oblong_rotated_tiles ||
        !routines.has_oblong_rotated_tiles(queue)) {
      return bytes;
    }
    routines.use_only_direct_kernel(queue);
    return 0;
  });
}

void run_clblast(cl_command_queue queue, const backend::BlasCall& call) {
  for (const backend::BlasOperand* operand : {&call.a, &call.b, &call.c}) {
    update_mirror(queue, memory_of(operand->place), operand->span);
  }
  check_clblast(clblast().with_routines(
      call.dtype, [&](const auto& routines) { return routines.run(queue, call); }));
  update_from_mirror(queue, memory_of(call.c.place), call.c.span);
}

}  // namespace kerna::opencl
