// The fields of C++ structs, which kerna.hpp finds by itself.
#include <optional>

#include "support.hpp"

namespace {

constexpr const char* kStructs = R"(
#ifndef __OPENCL_VERSION__
#define __kernel __global__
#define __global
#endif
typedef struct { float mass; float2 at; int kind; short tags[2]; } Probe;
__kernel void take(Probe one, __global Probe* many) {}
)";

enum class Kind : int32_t { light, heavy };

struct Same {
  float mass;
  alignas(8) std::complex<float> at;
  Kind kind;
  std::array<int16_t, 2> tags;
};

struct Shifted {
  float mass;
  float at[2];
  alignas(8) int32_t kind;
  int16_t tags[2];
};

struct WithBase : Particle {
  float at[2];
  const float* pointer;
};

struct WithUnion {
  float mass;
  float unused;
  float at[2];
  union {
    float real;
    int32_t kind;
  };
  int16_t tags[2];
};

struct WithBits {
  float mass;
  alignas(8) float at[2];
  uint32_t low : 4;
  uint32_t high : 20;
  std::optional<int16_t> tag;
};

struct Constructed {
  explicit Constructed(double value = 0) : values{value} {}
  double values[3];
};

struct Greedy {
  Greedy() = default;
  template <class T>
  Greedy(T value) : bits(value.bits()) {}
  uint64_t bits;
};

struct WithGreedy {
  Greedy parts[3];
};

struct Taker {
  template <class T>
  void by_value() const {
    take(kerna::grid(0, 1), T(), nullptr);
  }

  template <class T>
  void by_pointer() const {
    // A view of an OpenCL buffer may start only at an aligned place.
    take(kerna::grid(0, 1), Same(), kerna::zeros<T>(context, 1025).slice(0, 1024, 1));
  }

  static kerna::ModuleOptions options() {
    kerna::ModuleOptions options;
    options.format = tested.is_cuda ? kerna::Format::cuda : kerna::Format::opencl;
    return options;
  }

  kerna::Context context = new_context();
  kerna::Function take = kerna::Module::compile(context, kStructs, options())["take"];
};

}  // namespace

TEST(an_aggregate_is_compared_with_the_kernels_struct) {
  const Taker taker;
  taker.by_pointer<Same>();
  taker.by_pointer<WithBits>();
  EXPECT_THROWS(taker.by_value<Shifted>(), KERNA_ERROR_TYPE, "argument 1", "at", "got padding");
  EXPECT_THROWS(taker.by_pointer<Shifted>(), KERNA_ERROR_TYPE, "argument 2", "got padding");
  EXPECT_THROWS(taker.by_value<WithBase>(), KERNA_ERROR_TYPE, "kind", "uint64 at byte 16");
}

TEST(what_cannot_be_seen_of_a_struct_is_taken_by_its_size) {
  const Taker taker;
  taker.by_value<WithUnion>();
  taker.by_value<Constructed>();
  taker.by_value<WithGreedy>();
  EXPECT_THROWS(taker.by_value<Particle>(), KERNA_ERROR_TYPE, "24 bytes", "8 bytes");
}
