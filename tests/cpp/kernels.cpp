// Modules, launches, streams, graphs and textures through kerna.hpp.
#include <cstdlib>
#include <new>

#include "support.hpp"

using namespace std::chrono_literals;

namespace {

thread_local int allocations = 0;

// Each kernel runs in blocks of one thread, since PoCL compiles again for each size of block.
constexpr const char* kSource = R"(
#ifdef __OPENCL_VERSION__
#define KERNEL __kernel
#define GLOBAL __global
#define BLOCK(axis, name) get_group_id(axis)
KERNEL void stage(GLOBAL float* out, __local float* shared) { shared[7] = 3; *out = shared[7]; }
KERNEL void sample(GLOBAL float* out, __read_only image2d_t image, sampler_t sampler, float x) {
  *out = read_imagef(image, sampler, (float2)(x, 0.5f)).y;
}
#else
#define KERNEL __global__
#define GLOBAL
#define BLOCK(axis, name) blockIdx.name
KERNEL void stage(float* out) { extern __shared__ float shared[]; shared[7] = 3; *out = shared[7]; }
KERNEL void sample(float* out, cudaTextureObject_t image, float x) {
  *out = tex2D<float4>(image, x, 0.5f).y;
}
__constant__ float table[2] = {4, 5};
template <class T> KERNEL void twice(T* value) { *value *= 2; }
#endif
typedef struct { float mass; int charge; } Particle;
KERNEL void store(GLOBAL float* out, float real, int whole, Particle p, GLOBAL float* optional) {
  out[0] = real, out[1] = whole, out[2] = p.mass, out[3] = p.charge, out[4] = optional ? 1 : NONE;
}
KERNEL void count(GLOBAL int* out) { out[BLOCK(0, x) + 2 * BLOCK(1, y) + 6 * BLOCK(2, z)] += 1; }
)";

struct Kernels {
  kerna::Context context = new_context();
  kerna::Module module = kerna::Module::compile(context, kSource, options());
  kerna::Array<float> out = kerna::to_device(context, Floats(5, 99));
  kerna::Array<int> counts = kerna::zeros<int>(context, 24);

  static kerna::ModuleOptions options() {
    kerna::ModuleOptions options;
    options.format = tested.is_cuda ? kerna::Format::cuda : kerna::Format::opencl;
    options.name = "kernels";
    options.defines = {"NONE=-1"};
    if (tested.is_cuda) options.instances = {"twice<float>"};
    return options;
  }
};

const kerna::Launch kOneThread = kerna::grid(1, 1);

}  // namespace

// The sanitizer has an operator new of its own.
#ifndef __SANITIZE_ADDRESS__
void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes ? bytes : 1)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

// The first call may allocate, and on CUDA so does each of a stream's few chains.
template <class Call>
static bool soon_allocates_nothing(const Call& call) {
  call();
  EXPECT_TRUE(allocations > 0);
  for (int tries = tested.is_cuda ? 12 : 1; tries > 0; --tries) {
    const int before = allocations;
    for (int repeat = 0; repeat < 200; ++repeat) call();
    if (allocations == before) return true;
  }
  return false;
}

TEST(a_launch_allocates_nothing) {
  const Kernels k;
  const kerna::Function store = k.module["store"];
  const auto launch = [&] { store(kerna::grid(1, 1), k.out, 1.5, 2, Particle{3, 4}, nullptr); };
  EXPECT_TRUE(soon_allocates_nothing(launch));
}

TEST(a_map_into_an_array_allocates_nothing) {
  const kerna::Context context = new_context();
  const kerna::Operation add(
      context, {kerna::operand<float>("x"), kerna::operand<float>("y", KERNA_ROLE_IN_OUT)},
      "y += x;");
  const auto x = kerna::to_device(context, Floats{1, 2}), y = kerna::zeros<float>(context, {2, 2});
  float calls = 0;
  EXPECT_TRUE(soon_allocates_nothing([&] { add({}, x, y), ++calls; }));
  EXPECT_TRUE(y.to_host() == Floats{calls, 2 * calls, calls, 2 * calls});
}
#endif

TEST(each_kind_of_argument_reaches_the_kernel) {
  const Kernels k;
  const kerna::Function store = k.module["store"];
  store(kOneThread, k.out, 2, size_t{7}, Particle{1.5F, -3}, nullptr);
  EXPECT_TRUE(k.out.to_host() == Floats{2, 7, 1.5F, -3, -1});
  store(kOneThread, k.out, kerna::typed(0.25F), true, Particle{}, kerna::unchecked(k.counts));
  EXPECT_TRUE(k.out.to_host() == Floats{0.25F, 1, 0, 0, 1});

  k.module["stage"](kOneThread.shared(32), k.out);
  EXPECT_TRUE(k.out.to_host()[0] == 3);
  k.out.fill(0);
  if (tested.is_cuda) {
    k.module["stage"](kOneThread.shared(32), kerna::unchecked(k.out.native().address));
    k.context.synchronize();
  } else {
    k.module["stage"](kOneThread, k.out, kerna::local(32));
  }
  EXPECT_TRUE(k.out.to_host()[0] == 3);
}

TEST(a_wrong_launch_throws_and_runs_nothing) {
  const Kernels k;
  const kerna::Function store = k.module["store"];
  const Particle p{};
  EXPECT_THROWS(store(kOneThread), KERNA_ERROR_TYPE, "store", "5");
  EXPECT_THROWS(store(kOneThread, k.counts, 1, 2, p, nullptr), KERNA_ERROR_TYPE, "float32",
                "int32");
  EXPECT_THROWS(store(kOneThread, k.out, 1, 1L << 40, p, nullptr), KERNA_ERROR_VALUE, "argument 3");
  EXPECT_THROWS(kerna::grid({1, -2}, 1), KERNA_ERROR_VALUE, "-2");
  EXPECT_THROWS(k.module["stor"], KERNA_ERROR_NOT_FOUND, "store");
  EXPECT_TRUE(k.out.to_host() == Floats(5, 99));
}

TEST(each_form_of_launch_runs_the_threads_that_it_names) {
  const Kernels k;
  const kerna::Function count = k.module["count"];
  count(kerna::grid({2, 3, 4}, 1), k.counts);
  count(kerna::threads({2, 2}, {1, 1}), k.counts);
  count(kerna::threads(1), k.counts);
  count(kerna::grid(0, 1), k.counts);
  std::vector<int> expected = {3, 2, 2, 2};
  expected.resize(24, 1);
  EXPECT_TRUE(k.counts.to_host() == expected);

  const auto vadd = kerna::Module::load(k.context, tested.is_cuda ? "ptx/vadd.ptx" : "ptx/vadd.cl");
  const auto ones = kerna::to_device(k.context, Floats(5, 1));
  EXPECT_THROWS(vadd["vadd"](kerna::threads(3, 4), ones, ones, k.out), KERNA_ERROR_VALUE, "3", "4");
  vadd["vadd"](kerna::at_least(3, 4), ones, ones, k.out);
  EXPECT_TRUE(k.out.to_host() == Floats{2, 2, 2, 2, 99});
}

TEST(a_module_describes_its_kernels) {
  const Kernels k;
  const std::vector<std::string> names = k.module.function_names();
  EXPECT_EQUAL(std::count(names.begin(), names.end(), "sample"), 1);
  EXPECT_WORDS(k.module.info().name, "kernels");
  const kerna::Function store = k.module["store"];
  EXPECT_EQUAL(store.info().param_count, 5);
  EXPECT_EQUAL(store.param(2).dtype, KERNA_INT32);
  EXPECT_TRUE(store.occupancy(1) > 0 && store.occupancy(1, uint64_t{1} << 30) == 0);
  EXPECT_EQUAL(k.module.declare("count", "int* out").info().param_count, 1);
  EXPECT_THROWS(k.module.declare("count", "int* out, int n"), KERNA_ERROR_TYPE, "count");
}

TEST(module_options_reach_the_compiler) {
  const Kernels k;
  kerna::ModuleOptions options = Kernels::options();
  EXPECT_EQUAL(kerna::Module::compile(k.context, kSource, options).info().from_cache, 1);
  options.skip_cache = true;
  options.include_dirs = {temp_folder()};
  options.options = {"-DFROM_OPTION"};
  const std::string header = "#if defined(FROM_OPTION)\n#error both_arrived\n#endif\n";
  write_file((options.include_dirs[0] + "/extra.h").c_str(), header.data(), header.size());
  EXPECT_THROWS(kerna::Module::compile(k.context, "#include \"extra.h\"\n", options),
                KERNA_ERROR_COMPILE, "both_arrived");
}

TEST(a_second_owner_of_a_module_still_has_its_source) {
  const kerna::Module module = Kernels().module.share();
  const kerna_file_info source = module.file(0);
  const std::string text(static_cast<const char*>(source.data), source.bytes);
  EXPECT_WORDS(text.c_str(), "define NONE", "void store(");
}

TEST_ONCE(code_describes_its_kernels_with_no_device) {
  const kerna::Code file = kerna::Code::load("ptx/vadd.ptx");
  const kerna::Code code = kerna::Code::compile(file.info().ptx);
  EXPECT_EQUAL(code.info().function_count, 2);
  EXPECT_WORDS(code.function_info(1).name, "vadd_n");
  EXPECT_EQUAL(code.param(1, 3).bytes, sizeof(int));
  EXPECT_THROWS(kerna::Code::load("ptx/vadd.cl"), KERNA_ERROR_UNSUPPORTED, "OpenCL");
}

TEST(the_cache_is_counted_and_cleared) {
  const Kernels k;
  EXPECT_TRUE(kerna::cache_info().entry_count > 0);
  kerna::clear_cache();
  EXPECT_EQUAL(kerna::cache_info().entry_count, 0);
}

TEST(the_driver_in_use_is_found) {
  using kerna::Component;
  const Component driver = tested.is_cuda ? Component::cuda_driver : Component::opencl_loader;
  EXPECT_WORDS(kerna::find_component(driver), tested.is_cuda ? "libcuda" : "libOpenCL");
}

TEST(cuda_variables_are_arrays_and_templates_are_kernels) {
  if (!tested.is_cuda) skip_because("OpenCL C has neither");
  const Kernels k;
  k.out.slice(0, 0, 2).copy_from(k.module.variable<float>("table"));
  k.module["twice<float>"](kOneThread, k.out);
  EXPECT_TRUE(k.out.to_host() == Floats{8, 5, 99, 99, 99});
}

TEST(streams_wait_for_events_and_for_each_other) {
  const Kernels k;
  const kerna::NvtxRange range("streams");
  const kerna::Stream first(k.context), second = kerna::default_stream(k.context);
  const kerna::Stream adopted = kerna::Stream::wrap(k.context, first.native());
  const kerna::Function count = k.module["count"];
  const kerna::Event start = first.record_event();
  count(kOneThread.on(first), k.counts);
  second.wait(first.record_event());
  count(kOneThread.on(second), k.counts);
  adopted.wait(second);
  k.counts.use_on(adopted);
  count(kOneThread.on(adopted), k.counts);
  const kerna::Event end = adopted.record_event();

  EXPECT_TRUE(end.synchronize_for(60s));
  const double seconds = kerna::elapsed(start, end).count();
  EXPECT(seconds > 0 && seconds < 120, "three launches took %g s", seconds);
  EXPECT_TRUE(first.synchronize_for(60s) && k.counts.synchronize_for(60s));
  EXPECT_TRUE(k.context.synchronize_for(60s));
  EXPECT_EQUAL(k.counts.to_host()[0], 3);
}

TEST(a_graph_runs_only_when_launched_and_a_throw_ends_its_recording) {
  const Kernels k;
  const kerna::Stream stream(k.context);
  const auto count = [&] { k.module["count"](kOneThread.on(stream), k.counts); };
  const auto count_and_wait = [&] {
    count();
    stream.synchronize();
  };
  EXPECT_THROWS(kerna::Graph::record(stream, count_and_wait), KERNA_ERROR_STATE, "record");
  const kerna::Graph graph = kerna::Graph::record(stream, count);
  EXPECT_EQUAL(k.counts.to_host()[0], 0);
  graph.launch();
  graph.launch(stream);
  count_and_wait();
  EXPECT_EQUAL(k.counts.to_host()[0], 3);

  const auto others = kerna::zeros<int>(k.context, 24);
  graph.update(stream, [&] { k.module["count"](kOneThread.on(stream), others); });
  graph.launch();
  EXPECT_EQUAL(k.counts.to_host()[0], 3);
  EXPECT_EQUAL(others.to_host()[0], 1);
}

TEST(a_texture_samples_as_its_options_say) {
  const Kernels k;
  const auto texels = kerna::to_device(k.context, Floats{0, 10, 0, 0, 0, 20, 0, 0}, {1, 2, 4});
  const kerna::Texture texture(texels, {kerna::Filter::linear, kerna::Edge::wrap, true, 4});
  k.module["sample"](kOneThread, k.out, texture, 1.375);
  EXPECT_TRUE(k.out.to_host()[0] == 12.5F);
  texels.fill(7);
  texture.copy_from(texels);
  k.module["sample"](kOneThread, k.out, texture, 1.375);
  EXPECT_TRUE(k.out.to_host()[0] == 7);
}

TEST(textures_share_texels_of_which_a_box_is_written) {
  const Kernels k;
  kerna::TextureOptions options;
  options.channels = 4;
  const auto nearest = kerna::Texture::empty<float>(k.context, {1, 2, 4}, options);
  const auto texel = kerna::to_device(k.context, Floats{0, 10, 0, 0}, {1, 1, 4});
  nearest.copy_from(kerna::zeros<float>(k.context, {1, 2, 4}));
  nearest.write({0, 1}, texel);
  k.module["sample"](kOneThread, k.out, nearest.share({kerna::Filter::linear}), 1.0);
  EXPECT_TRUE(k.out.to_host()[0] == 5);
  nearest.read({0, 0}, texel);
  EXPECT_TRUE(texel.to_host() == Floats(4, 0));
}
