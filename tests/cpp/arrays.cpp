// Owners, devices, arrays, BLAS and FFT through kerna.hpp.
#include "support.hpp"

using namespace std::chrono_literals;

enum class Colour : uint16_t { red = 1, blue = 65535 };

static_assert(kerna::dtype_of<signed char> == KERNA_INT8 && kerna::dtype_of<short> == KERNA_INT16);
static_assert(kerna::dtype_of<const int> == KERNA_INT32 && kerna::dtype_of<size_t> == KERNA_UINT64);
static_assert(kerna::dtype_of<long> == KERNA_INT64 && kerna::dtype_of<long long> == KERNA_INT64);
static_assert(kerna::dtype_of<uint8_t> == KERNA_UINT8 && kerna::dtype_of<Colour> == KERNA_UINT16);
static_assert(kerna::dtype_of<kerna::Float16> == KERNA_FLOAT16);
static_assert(kerna::dtype_of<kerna::BFloat16> == KERNA_BFLOAT16);
static_assert(kerna::dtype_of<std::complex<float>> == KERNA_COMPLEX64);
static_assert(kerna::dtype_of<Particle> == KERNA_RECORD);
static_assert(!std::is_copy_constructible_v<kerna::Array<float>>);
static_assert(std::is_nothrow_move_assignable_v<kerna::Array<float>>);
static_assert(sizeof(kerna::Array<float>) == sizeof(void*));

static bool is_live(kerna_array array) { return kerna_array_synchronize(array) == KERNA_OK; }

template <class T>
static void expect_fill_and_read(const kerna::Context& context, const T& value) {
  in_case("%s", kerna::dtype_name<T>());
  const auto array = kerna::zeros<T>(context, 3);
  array.slice(0, 1, 2).fill(value);
  const std::vector<T> host = array.to_host();
  const T expected[] = {T{}, value, value}, actual[] = {host.at(0), host.at(1), host.at(2)};
  EXPECT_BYTES(actual, expected, sizeof expected);
}

TEST(a_device_is_the_same_by_name_by_number_and_from_its_context) {
  const kerna::Device device = kerna::device(tested.info.id);
  const std::vector<kerna::Device> all = kerna::devices();
  EXPECT_TRUE(device.get() == tested.device && kerna::device(0) == all.front());
  EXPECT_EQUAL(std::count(all.begin(), all.end(), device), 1);
  EXPECT_TRUE(new_context().device() == device);
  EXPECT_TRUE(kerna::default_context(device).native() == new_context().native());
  EXPECT_TRUE(device.loads(tested.is_cuda ? kerna::Format::cubin : kerna::Format::opencl));
  EXPECT_TRUE(!device.loads(tested.is_cuda ? kerna::Format::opencl : kerna::Format::cubin));
  constexpr int32_t cuda_multiprocessors = 16, opencl_compute_units = 0x1002;
  EXPECT_EQUAL(device.attribute(tested.is_cuda ? cuda_multiprocessors : opencl_compute_units),
               device.info().compute_units);
  kerna::check_backend(static_cast<kerna::Backend>(tested.info.backend));
  EXPECT_THROWS(kerna::device("abacus"), KERNA_ERROR_NOT_FOUND, "abacus");
}

TEST(an_owner_releases_its_handle_once) {
  const kerna::Context context = new_context();
  auto first = kerna::empty<float>(context, 4), second = kerna::empty<float>(context, 5);
  const kerna_array overwritten = first.get(), moved = second.get();
  first = std::move(second);
  EXPECT_TRUE(!is_live(overwritten) && is_live(moved) && first.get() == moved);

  kerna::Array<float>& same = first;
  first = std::move(same);
  EXPECT_TRUE(is_live(moved) && first.detach() == moved && !first);
  { const kerna::Array<float> adopted(moved); }
  EXPECT_TRUE(!is_live(moved));
  EXPECT_THROWS(first.size(), KERNA_ERROR_HANDLE, "null");
}

TEST(an_array_refuses_a_handle_of_another_type) {
  const kerna::Context context = new_context();
  const kerna_array doubles = kerna::empty<double>(context, 2).detach();
  EXPECT_THROWS(kerna::Array<float>{doubles}, KERNA_ERROR_TYPE, "float64", "float32");
  EXPECT_TRUE(!is_live(doubles));
  using Wider = std::array<Particle, 3>;
  EXPECT_THROWS(kerna::Array<Wider>{kerna::empty<Particle>(context, 2).detach()}, KERNA_ERROR_TYPE,
                "8 bytes", "24");
}

TEST(every_kind_of_element_is_filled_and_read_back) {
  const kerna::Context context = new_context();
  expect_fill_and_read(context, true);
  expect_fill_and_read(context, int8_t{-7});
  expect_fill_and_read(context, UINT64_MAX);
  expect_fill_and_read(context, Colour::blue);
  expect_fill_and_read(context, kerna::Float16{0x3C01});
  expect_fill_and_read(context, 0.1);
  expect_fill_and_read(context, std::complex<double>(1, -2));
  expect_fill_and_read(context, Particle{1.5F, -3});
}

TEST(shapes_take_any_integers_and_may_be_empty) {
  const kerna::Context context = new_context();
  EXPECT_TRUE(kerna::empty<float>(context, {size_t{2}, 3}).shape() == Extents{2, 3});
  EXPECT_TRUE(kerna::empty<float>(context, Extents{4, 0}).to_host().empty());
  EXPECT_TRUE(kerna::zeros<float>(context, {}).to_host() == Floats{0});
  EXPECT_EQUAL(kerna::to_device(context, Floats{}).size(), 0);
  EXPECT_THROWS(kerna::empty<float>(context, Extents(17, 1)), KERNA_ERROR_VALUE, "17", "16");
  EXPECT_THROWS(kerna::to_device(context, Floats(5), {2, 3}), KERNA_ERROR_VALUE, "20", "24");
}

TEST(views_pick_the_elements_that_they_name) {
  const kerna::Context context = new_context();
  const Floats x = random_vector(6);
  const auto array = kerna::to_device(context, x, {2, 3});
  EXPECT_TRUE(array.slice(1, 2, 2, -2).select(0, 1).to_host() == Floats{x[5], x[3]});
  EXPECT_TRUE(array.transpose().select(0, 1).to_host() == Floats{x[1], x[4]});
  EXPECT_TRUE(array.reshape({1, -1, 2}).transpose({1, 2, 0}).shape() == Extents{3, 2, 1});
  EXPECT_TRUE(array.broadcast({2, 2, 3}).select(0, 1).to_host() == x);
  EXPECT_TRUE(array.reinterpret<uint16_t>().shape() == Extents{2, 6});
  EXPECT_TRUE(kerna::to_device(context, x).view().to_host() == x);
  const auto columns = kerna::to_device(context, x, {2, 3}, kerna::Order::column_major);
  EXPECT_TRUE(columns.select(0, 1).to_host() == Floats{x[1], x[3], x[5]});
  EXPECT_THROWS(array.transpose({0}), KERNA_ERROR_VALUE, "2 dimensions", "1 axes");
}

TEST(host_strides_are_followed_in_both_directions) {
  const kerna::Context context = new_context();
  const Floats x = random_vector(6);
  const auto array = kerna::zeros<float>(context, 3);
  array.write(x.data(), 2 * sizeof(float));
  EXPECT_TRUE(array.to_host() == Floats{x[0], x[2], x[4]});
  Floats out(4, 9);
  array.read(&out[3], -4, kerna::Stream(context), 60s);
  EXPECT_TRUE(out == Floats{9, x[4], x[2], x[0]});
  EXPECT_THROWS(array.read(out.data(), {4, 4}), KERNA_ERROR_VALUE, "2 strides");
}

TEST(the_host_sees_pinned_and_managed_memory_after_the_work_on_it) {
  const kerna::Context context = new_context();
  const Floats x = random_vector(100000);
  const kerna::Stream stream(context);
  for (const kerna::Memory memory : {kerna::Memory::pinned, kerna::Memory::managed}) {
    const auto mapped = kerna::zeros<float>(context, x.size(), memory);
    EXPECT_EQUAL(mapped.info().memory, memory);
    mapped.copy_from(kerna::to_device(context, x), stream);
    EXPECT_BYTES(mapped.host(), x.data(), x.size() * sizeof(float));
  }
  if (!tested.info.shares_host_memory) {
    EXPECT_THROWS(kerna::empty<float>(context, 1).host(), KERNA_ERROR_UNSUPPORTED, "pinned");
  }
}

TEST(an_array_is_copied_to_each_device_and_back) {
  const Floats x = random_vector(6);
  const auto here = kerna::to_device(new_context(), x, {2, 3});
  for (const kerna::Device other : kerna::devices()) {
    in_case("%s", other.info().id);
    const auto there = kerna::to_device(kerna::Context(other), here.transpose());
    EXPECT_TRUE(there.device() == other);
    EXPECT_TRUE(there.to_host() == Floats{x[0], x[3], x[1], x[4], x[2], x[5]});
    const auto back = kerna::to_device(new_context(), Floats(6, 9), {2, 3});
    back.copy_from(there.transpose());
    EXPECT_TRUE(back.to_host() == x);
  }
}

TEST(wrapped_memory_keeps_its_owner_as_long_as_a_view_lives) {
  const kerna::Context context = new_context();
  const Floats x = random_vector(8);
  auto owner = std::make_shared<kerna::Array<float>>(kerna::to_device(context, x));
  const std::weak_ptr<void> watched = owner;
  const kerna_native_memory native = owner->native();
  int deletions = 0;
  kerna_foreign_memory memory{};
  memory.address = native.address;
  memory.buffer = native.buffer;
  memory.offset = native.offset;
  memory.deleter = [](void* count) { ++*static_cast<int*>(count); };
  memory.owner = &deletions;

  EXPECT_THROWS(kerna::wrap<float>(context, -8, memory, owner), KERNA_ERROR_VALUE, "-8");
  EXPECT_EQUAL(owner.use_count(), 1);
  auto view = kerna::wrap<float>(context, 8, memory, std::move(owner)).slice(0, 6, 2);
  EXPECT_TRUE(view.to_host() == Floats{x[6], x[7]} && !watched.expired());
  view.reset();
  context.synchronize();
  EXPECT_TRUE(watched.expired() && deletions == 1);
}

TEST(memory_is_counted_limited_and_trimmed) {
  const kerna::Context context = new_context();
  const kerna::Device device = context.device();
  constexpr uint64_t bytes = 8 << 20;
  const uint64_t before = device.memory().used_bytes;
  auto array = kerna::empty<uint8_t>(context, bytes);
  EXPECT_TRUE(device.memory().used_bytes >= before + bytes);
  array.reset();
  device.trim_memory();
  EXPECT_EQUAL(device.memory().pooled_bytes, 0);
  device.set_memory_limit(before + bytes / 2);
  EXPECT_THROWS(kerna::empty<uint8_t>(context, bytes), KERNA_ERROR_OUT_OF_MEMORY, "limit");
  device.set_memory_limit(0);
}

TEST(blas_takes_its_operands_and_factors_in_the_stated_order) {
  const kerna::Context context = new_context();
  const auto a = kerna::to_device(context, Floats{1, 2, 3, 4}, {2, 2});
  const auto x = kerna::to_device(context, Floats{1, -2});
  const auto y = kerna::to_device(context, Floats{5, 7});
  kerna::blas::axpy(3, x, y);
  EXPECT_TRUE(y.to_host() == Floats{8, 1});
  kerna::blas::gemv(a, x, y, 2, 10);
  EXPECT_TRUE(y.to_host() == Floats{74, 0});
  const auto result = kerna::zeros<float>(context, {});
  kerna::blas::dot(x, y, result);
  EXPECT_TRUE(result.to_host() == Floats{74});
  const auto c = kerna::to_device(context, Floats{1, 1}, {2, 1});
  kerna::blas::matmul(a, x.reshape({2, 1}), c, 2, 10);
  EXPECT_TRUE(c.to_host() == Floats{4, 0});
  kerna::blas::axpby(2, x, -1, y);
  EXPECT_TRUE(y.to_host() == Floats{-72, -4});

  using Complexes = std::vector<std::complex<float>>;
  const auto z = kerna::to_device(context, Complexes{{1, 2}, {0, 3}});
  const auto sum = kerna::to_device(context, Complexes{{1, 0}}, {});
  kerna::blas::gemm(z, z, sum, {0, 1}, 5, kerna::blas::Conjugate::a);
  EXPECT_TRUE(sum.to_host() == Complexes{{5, 14}});
}

TEST(an_fft_takes_its_axes_and_lengths_and_its_inverse_undoes_it) {
  using Complex = std::complex<float>;
  const kerna::Context context = new_context();
  const auto expect_near = [](const auto& found, const auto& wanted) {
    const auto is_near = [](auto a, auto b) { return std::abs(a - b) < 1e-5; };
    EXPECT_TRUE(std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(), is_near));
  };
  const Floats values{1, 2, 3, 4, 5, 7};
  const auto x = kerna::to_device(context, values, {2, 3});
  const auto padded = kerna::zeros<Complex>(context, {2, 3});
  kerna::fft::forward(x, padded, {{1}, {4}});
  expect_near(padded.to_host(), std::vector<Complex>{6, {-2, -2}, 2, 16, {-3, -5}, 6});

  const auto half = kerna::zeros<Complex>(context, {2, 2});
  const auto back = kerna::zeros<float>(context, {2, 3});
  kerna::fft::forward(x, half);
  kerna::fft::inverse(half, back);
  expect_near(back.to_host(), values);
  EXPECT_THROWS(kerna::fft::forward(x, half, {{}, {2}}), KERNA_ERROR_VALUE, "2 axes");
}
