// Linking, callbacks, pinning and IPC through kerna.hpp.
#include "support.hpp"

TEST(files_sources_and_code_are_linked) {
  const kerna::Context context = new_context();
  const std::string device = tested.is_cuda ? "__device__ " : "";
  const std::string kernel =
      tested.is_cuda ? "__global__ void run(int* x)" : "__kernel void run(__global int* x)";
  const std::string caller = device + "int more(int x);" + kernel + " { *x = more(*x); }";
  const char* path = write_file(formatted("%s/a.%s", temp_folder(), tested.is_cuda ? "cu" : "cl"),
                                caller.data(), caller.size());
  kerna::ModuleOptions own;
  own.format = tested.is_cuda ? kerna::Format::cuda : kerna::Format::opencl;
  own.defines = {"STEP=5"};
  const auto called = kerna::Part::source(device + "int more(int x) { return x + STEP; }", own);
  const kerna::Module module = kerna::link(context, {path, called});
  const kerna::Array<int> x = kerna::to_device(context, std::vector{2});
  module["run"](kerna::grid(1, 1), x);
  EXPECT_EQUAL(x.to_host()[0], 7);
  EXPECT_EQUAL(module.info().part_count, 2);
  EXPECT_THROWS(kerna::link(context, {path}), KERNA_ERROR_COMPILE, "more", "undefined");
  const kerna::Code code = kerna::Code::load("ptx/vadd.ptx");
  EXPECT_THROWS(kerna::link(context, {code, code}), KERNA_ERROR_COMPILE, "vadd", "twice");
}

TEST(a_callback_gets_pointers_to_the_callers_pinned_memory) {
  const kerna::Context context = new_context();
  const kerna::Stream stream(context);
  const Floats values = random_vector(100);
  Floats host(100);
  const auto captured = std::make_shared<float>(2.0F);
  {
    const kerna::Array<float> pinned = kerna::pin(context, host.data(), host.size());
    pinned.copy_from(kerna::to_device(context, values));
    stream.call([captured](float* first) { first[99] = *captured; }, pinned);
  }
  EXPECT_BYTES(host.data(), values.data(), 4 * 99);
  EXPECT_TRUE(host[99] == 2);
  stream.call([] { throw std::runtime_error("no luck"); });
  EXPECT_THROWS(stream.synchronize(), KERNA_ERROR_STOPPED, "no luck");
  stream.synchronize();
  EXPECT_EQUAL(captured.use_count(), 1);
}

TEST(an_ipc_handle_gives_an_array_of_its_own_type_only) {
  if (!kerna::Device(tested.device).has(KERNA_FEATURE_IPC)) skip_because("it has no IPC");
  const kerna::Context context = new_context();
  const auto array = kerna::to_device(context, std::vector<Particle>{{1.5F, 7}});
  const kerna_ipc_handle handle = array.ipc_handle();
  EXPECT_EQUAL(kerna::from_ipc_handle<Particle>(context, handle).to_host()[0].charge, 7);
  EXPECT_THROWS(kerna::from_ipc_handle<double>(context, handle), KERNA_ERROR_TYPE, "float64");
}

TEST(a_texture_views_its_array_and_is_read_into_prefetched_memory) {
  const kerna::Context context = new_context();
  const auto bytes = kerna::to_device(context, std::vector<uint8_t>{1, 2, 3});
  const auto out = kerna::zeros<uint8_t>(context, 3, kerna::Memory::managed);
  kerna::TextureOptions options;
  options.as_fractions = true;
  options.storage = kerna::Storage::view;
  const kerna::Texture texture(bytes, options);
  bytes.fill(9);
  if (context.device().has(KERNA_FEATURE_PREFETCH)) out.prefetch();
  texture.copy_to(out);
  if (context.device().has(KERNA_FEATURE_PREFETCH)) out.prefetch_to_host();
  EXPECT_EQUAL(out.host()[2], 9);
}
