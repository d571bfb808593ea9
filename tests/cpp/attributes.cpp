// Launch attributes and tensor maps through kerna.hpp.
#include "support.hpp"

namespace {

kerna::Function cuda_kernel(const kerna::Context& context, const char* file, const char* name,
                            kerna_feature_value feature) {
  if (!context.device().has(feature)) skip_because("the device lacks the feature");
  return kerna::Module::load(context, std::string("tests/python/attributes/") + file)[name];
}

}  // namespace

TEST(attributes_reach_the_launch) {
  const kerna::Context context = new_context();
  const kerna::Stream urgent(context, -1);
  EXPECT_EQUAL(urgent.priority(), context.device().has(KERNA_FEATURE_PRIORITIES) ? -1 : 0);
  const auto vadd =
      kerna::Module::load(context, tested.is_cuda ? "ptx/vadd.cu" : "ptx/vadd.cl")["vadd_n"];
  const auto a = kerna::to_device(context, Floats{1, 2, 3});
  const auto c = kerna::zeros<float>(context, 3);
  const kerna::Launch one = kerna::grid(1, 1).on(urgent);
  vadd(one.dependent().carveout(0), a, a, c, 3);
  EXPECT_THROWS(vadd(one.carveout(101), a, a, c, 3), KERNA_ERROR_VALUE, "percent");
  if (tested.is_cuda) {
    EXPECT_THROWS(vadd(one.offset(2), a, a, c, 3), KERNA_ERROR_UNSUPPORTED, "offset");
  } else {
    vadd(one.offset(2), a, a, c, 3);
    EXPECT_THROWS(vadd(one.cooperative(), a, a, c, 3), KERNA_ERROR_UNSUPPORTED, "cooperative");
    EXPECT_THROWS(vadd(one.cluster(2), a, a, c, 3), KERNA_ERROR_UNSUPPORTED, "clusters");
  }
  EXPECT_TRUE(c.to_host() == Floats{2, 0, tested.is_cuda ? 0.F : 6.F});
}

TEST(the_largest_cooperative_grid_is_the_one_that_a_launch_takes) {
  const kerna::Context context = new_context();
  const auto asks = cuda_kernel(context, "cooperative.cu", "asks", KERNA_FEATURE_COOPERATIVE);
  const uint64_t most = asks.max_cooperative_blocks(kerna::grid(1, 128));
  const auto is_valid = kerna::zeros<int>(context, 1);
  EXPECT_THROWS(asks(kerna::grid(most + 1, 128).cooperative(), is_valid), KERNA_ERROR_VALUE,
                "at most");
  asks(kerna::grid(most, 128).cooperative(), is_valid);
  EXPECT_EQUAL(is_valid.to_host()[0], 1);
}

TEST(a_tensor_map_is_checked_and_outlives_its_array) {
  const kerna::Context context = new_context();
  EXPECT_THROWS(kerna::TensorMap(kerna::zeros<float>(context, {8, 8}), {2, 3}), KERNA_ERROR_VALUE,
                "multiple of 16");
  const auto load = cuda_kernel(context, "tensor_maps.cu", "load_box", KERNA_FEATURE_TENSOR_MAPS);
  const Floats values = random_vector(64);
  const kerna::TensorMap map(kerna::to_device(context, values).reshape({8, 8}), {2, 8});
  const auto out = kerna::zeros<float>(context, 16);
  load(kerna::grid(1, 1), map, 0, 3, 64, kerna::unchecked(out));
  EXPECT_TRUE(out.to_host() == Floats(values.begin() + 24, values.begin() + 40));
  EXPECT_TRUE(map.native() != decltype(map.native()){});
}
