#include <algorithm>

#include "support.hpp"

TEST(sorting_and_indexing_agree_with_the_standard_library) {
  const kerna::Context context = new_context();
  Floats host = random_vector(60);
  const Floats given = host;
  const auto a = kerna::to_device(context, host);
  const auto order = kerna::empty<int64_t>(context, 60);
  kerna::argsort(a, order);
  const auto sorted = kerna::gather(a, order);
  std::sort(host.begin(), host.end());
  EXPECT_TRUE(sorted.to_host() == host);

  kerna::search(sorted, a, order);
  EXPECT_TRUE(kerna::gather(sorted, order).to_host() == given);
  kerna::sort(a, {0, true});
  EXPECT_TRUE(a.to_host() == Floats(host.rbegin(), host.rend()));
}

TEST(indices_masks_and_bins_are_typed) {
  const kerna::Context context = new_context();
  const auto a = kerna::to_device(context, Floats{1, 2, 3, 4});
  const auto rows = kerna::to_device(context, std::vector<uint8_t>{1, 1, 0});
  const auto columns = kerna::to_device(context, std::vector<int32_t>{0, 0, 1});
  kerna::scatter(a.reshape({2, 2}), {rows, columns}, kerna::to_device(context, Floats{10}),
                 KERNA_COMBINE_ADD);
  EXPECT_TRUE(a.to_host() == Floats{1, 12, 23, 4});

  const auto mask = rows.reinterpret<bool>();
  const auto totals = kerna::empty<int64_t>(context, 2);
  EXPECT_TRUE(kerna::select(a.slice(0, 1, 3), mask).to_host() == Floats{12, 23});
  EXPECT_TRUE(kerna::select(a.slice(0, 1, 3), mask, totals.select(0, 0)).to_host() ==
              Floats{12, 23, 0});
  EXPECT_TRUE(kerna::nonzero(mask).to_host() == Extents{0, 1});
  kerna::histogram(columns, {}, totals);
  EXPECT_TRUE(totals.to_host() == Extents{2, 1});
}

TEST(a_seed_gives_the_same_numbers_again_and_each_call_new_ones) {
  const kerna::Context context = new_context();
  const auto a = kerna::zeros<float>(context, 9);
  kerna::Random random(7);
  random.normal(a);
  const Floats first = a.to_host();
  random.normal(a);
  EXPECT_TRUE(a.to_host() != first);
  kerna::Random(7).normal(a);
  EXPECT_TRUE(a.to_host() == first);
  random.uniform(a, 5, 5);
  EXPECT_TRUE(a.to_host() == Floats(9, 5));
  EXPECT_THROWS(random.integers(kerna::empty<uint8_t>(context, 1), -1, 5), KERNA_ERROR_VALUE, "-1");
}
