// Kerna's own kernels: one text, compiled for a device as CUDA C or OpenCL C, and launched on a
// stream with arrays as arguments. kernels/portable_cuda.h lists what that text may use.
#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/module.hpp"
#include "support/uninitialized_array.hpp"

namespace kerna::ops {

// What a plan needs to know of a device.
//
// KERNA_OPS_PLANS, for tests, gives a CPU the plans of a GPU: "cuda" compiles them as CUDA C, which
// the PTX translator runs, and "opencl" as OpenCL C.
struct Target {
  // A `format` asks for that language.
  explicit Target(const Device& device, kerna_format format = KERNA_FORMAT_AUTO);

  bool is_cuda_c;  // so there are warps of 32 threads
  bool is_gpu;     // plan for many threads, and not for one loop on each core
  uint32_t compute_units;
  uint32_t max_block_threads;
  uint64_t shared_bytes;  // that a kernel may declare
};

// The text of a program. It starts with the portability header, and with KERNA_CUDA_C and KERNA_GPU
// defined as 0 or 1.
class Source {
 public:
  // Without these, floating-point results are those of IEEE 754, one operation at a time.
  struct Math {
    bool fma;
    bool fastmath;
  };

  // Messages call the program `name`.
  Source(const Device& device, std::string name, Math math = {})
      : Source(device, Target(device), std::move(name), math) {}
  Source(const Device& device, const Target& target, std::string name, Math math);

  Source& define(std::string_view name, std::string_view value);
  Source& define(std::string_view name, int64_t value);
  // Adds an embedded file, by its path from src/ops/kernels.
  Source& include(std::string_view file);
  Source& add(std::string_view lines);
  // An option for the compiler.
  Source& flag(std::string option);
  // Every block of its kernels is one thread. PoCL may then use vectors in that thread's own loops.
  Source& promise_single_threads();

  const std::string& text() const { return text_; }

 private:
  friend class Program;

  std::string name_;
  std::string text_;
  kerna_format format_;
  compile::Options options_;
};

// An array as two parameters: `KERNA_GLOBAL char* base, long offset`, with const for In. Its first
// element is `offset` bytes from `base`, since a pointer into a cl_mem would need a sub-buffer. An
// array with no elements gives a null pointer.
struct In {
  const Array& array;
  int64_t shift = 0;  // added to the offset
};
struct Out {  // It may be read too.
  const Array& array;
  int64_t shift = 0;
};
struct NoArray {};

// The arguments of one launch. It borrows arrays, and values of over 16 bytes.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  void add(In in) { add_array(in.array, in.shift, false); }
  void add(Out out) { add_array(out.array, out.shift, true); }
  void add(NoArray /*none*/);

  // A number or struct, of the size that the kernel declares.
  template <class T>
  requires std::is_trivially_copyable_v<T>
  void add(const T& value) { add_bytes(&value, sizeof value); }

  void add_bytes(const void* value, uint64_t bytes) {
    backend::Argument& argument = append({.kind = backend::Argument::Kind::value, .bytes = bytes});
    if (bytes <= sizeof argument.immediate) {
      std::memcpy(argument.immediate, value, bytes);
    } else {
      argument.external = value;
    }
  }

 private:
  friend class Kernel;

  void add_array(const Array& array, int64_t shift, bool is_written);
  backend::Argument& append(const backend::Argument& argument) {
    if (count_ == KERNA_MAX_ARGS) fail_too_many();
    return *new (arguments_.data() + count_++) backend::Argument(argument);
  }
  [[noreturn]] static void fail_too_many();

  size_t count_ = 0;
  size_t access_count_ = 1;  // The first is of the program.
  UninitializedArray<backend::Argument, KERNA_MAX_ARGS> arguments_;
  UninitializedArray<Access, KERNA_MAX_ARGS / 2 + 1> accesses_;
};

// Along x alone.
struct Grid {
  uint64_t blocks;
  uint64_t threads;
};

class Kernel {
 public:
  Kernel() = default;
  explicit Kernel(std::shared_ptr<const Function> function) : function_(std::move(function)) {}

  const Function& function() const { return *function_; }

  // Keeps stream order, or is recorded, as any launch. The caller has checked that the arrays are
  // of the stream's device, aligned, and writable where they are written. No blocks means no work.
  // If memory runs out it empties the pool and tries again, so hold no lock.
  void launch(Stream& stream, const Grid& grid, Arguments& arguments) const;

  template <class... Given>
  void operator()(Stream& stream, const Grid& grid, const Given&... given) const {
    Arguments arguments;
    (arguments.add(given), ...);
    launch(stream, grid, arguments);
  }

 private:
  std::shared_ptr<const Function> function_;
};

// Compiles, or reads the disk cache. Its kernels may outlive it.
class Program {
 public:
  Program(Device& device, const Source& source);

  Kernel kernel(std::string_view name) const;
  // For one whose last parameter takes no argument, and goes to kerna_fail() of kernels/report.h.
  Kernel kernel(std::string_view name, const std::vector<Failure>& failures) const;

 private:
  const Module module_;
};

// A dense array for work on `stream`, from the pool. It may be dropped once that work is given: the
// pool keeps order, and a recording keeps the memory.
Array scratch(const Array& beside, kerna_dtype dtype, uint64_t count, const Stream& stream);

constexpr uint64_t ceil_div(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

}  // namespace kerna::ops
