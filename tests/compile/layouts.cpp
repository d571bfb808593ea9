// The fields of structs, as CUDA's compilers tell them.
#include "compile/cuda/cuda_c.hpp"
#include "compile/cuda/member_names.hpp"
#include "layers.hpp"
#include "support/dtype.hpp"
#include "support/text.hpp"

using namespace kerna::compile;
using kerna::text;

namespace {

constexpr const char* awkward_structs = R"(
#define HIDDEN(name) double name##_value;
struct Base { short id; __device__ int size() const { return 1; } };
template <class T> struct Derived : Base {
  __device__ Derived(T first) : list{first} {}
  __device__ auto operator[](int i) const { return list[i]; }
  static const int limit = 4;
  enum Sign : char { minus, plus } sign;
  unsigned low : 3;
  volatile T list[2][2];
  HIDDEN(some)
  const float3 at{};
  Base* next;
  union { float real; int whole; };
 private:
  int secret;
};
struct Open { int count; };
__device__ struct Open make(bool empty) { if (empty) { return {}; } else { return {1}; } }
struct Opaque;
extern "C" __global__ void k(const Derived<float>* a, Base b, Open* c, Opaque* d, void* e,
                             void (*f)(int), Base (*g)[2], Base** h) {}
)";

std::string fields_of(const Parameter& parameter) {
  std::vector<std::string> parts;
  for (const kerna::Field& field : parameter.type.fields) {
    if (field.count == 0) continue;
    parts.push_back(text("{}@{} {} {}", field.name, field.offset, field.count,
                         kerna::traits(field.dtype).name));
  }
  return kerna::join(parts);
}

void expect_awkward_fields(const std::string& source, const Options& options,
                           const Toolkit& toolkit) {
  const Compiled module =
      compile_cuda_c(make_source(source, "mine.cu", KERNA_FORMAT_CUDA), options, hopper, toolkit);
  EXPECT_TEXT(module.log, "");
  const std::vector<Parameter>& parameters = module.kernels.at(0).parameters;
  EXPECT_TEXT(fields_of(parameters[0]),
              "id@0 1 int16, sign@2 1 int8, list@4 4 float32, at.x@32 1 float32, "
              "at.y@36 1 float32, at.z@40 1 float32, next@48 1 uint64, real@56 4 record");
  EXPECT_TEXT(fields_of(parameters[1]), "id@0 1 int16");
  EXPECT_TEXT(fields_of(parameters[2]), "count@0 1 int32");
  EXPECT_TEXT(fields_of(parameters[6]), "id@0 1 int16");
}

}  // namespace

TEST_ONCE(nvrtc_tells_the_fields_that_a_struct_shows) {
  for (const char* flag : {"-std=c++14", "-std=c++20", "-Dlow=other"}) {
    in_case("%s", flag);
    expect_awkward_fields(awkward_structs, {.flags = {flag}}, nvrtc_alone());
  }
}

TEST_ONCE(nvcc_tells_the_same_fields) {
  expect_awkward_fields(text("{}int main() {{}}\n", awkward_structs), {}, with_nvcc());
}

TEST_ONCE(a_member_with_no_fixed_place_costs_only_the_fields) {
  const Source source = make_source(
      "struct A { int a; }; struct B : virtual A { int b; }; struct C { float x, y; };"
      "__global__ void k(const B* b, C c) {}",
      "mine.cu", KERNA_FORMAT_CUDA);
  const Compiled module = compile_cuda_c(source, {}, hopper, nvrtc_alone());
  EXPECT_TEXT(module.log, "");
  EXPECT_TEXT(summary(module, "k"), "const {? 16}*, {2 f32}");
}

TEST_ONCE(a_struct_may_have_as_many_names_as_the_limit_says) {
  std::string members;
  for (size_t i = 0; i < max_member_names + 10; ++i) members += text("float m{};", i);
  const Source source = make_source(text("struct S {{{}}}; __global__ void k(S* s) {{}}", members),
                                    "mine.cu", KERNA_FORMAT_CUDA);
  const Compiled module = compile_cuda_c(source, {}, hopper, nvrtc_alone());
  EXPECT_EQUAL(module.kernels.at(0).parameters.at(0).type.fields.size(), max_member_names);
}
