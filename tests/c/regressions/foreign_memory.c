// Wrapped memory that is not laid out as Kerna's own would be.
#include <string.h>

#include "raw_driver.h"

enum { LENGTH = 8192 };

// Floats that start `skipped` bytes into wrapped memory, which starts `lead` bytes into its buffer.
static kerna_array floats_in_wrapped_bytes(uint64_t lead, int64_t skipped) {
  const int64_t bytes = skipped + 4 * LENGTH;
  const kerna_native_memory native = native_of(new_array(KERNA_UINT8, SHAPE(bytes + 64)));
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_wrap(
      tested.context, KERNA_UINT8, SHAPE(bytes),
      SIZED(kerna_foreign_memory, .address = native.buffer ? 0 : native.address + lead,
            .buffer = native.buffer, .offset = native.buffer ? lead : 0),
      &array));
  return reinterpreted(sliced(own_array(array), 0, skipped, 4 * LENGTH, 1), KERNA_FLOAT32);
}

TEST(blas_is_right_wherever_wrapped_memory_starts) {
  need_blas();
  const int places[][2] = {{0, 0}, {1, 3}, {4, 0}, {2, 6}};
  for (size_t i = 0; i < COUNT(places); ++i) {
    in_case("%d + %d bytes in", places[i][0], places[i][1]);
    float* x = random_floats(LENGTH);
    float* y = random_floats(LENGTH);
    kerna_array from = floats_in_wrapped_bytes((uint64_t)places[i][0], places[i][1]);
    kerna_array to = floats_in_wrapped_bytes((uint64_t)places[i][0], places[i][1]);
    ASSERT_OK(kerna_array_upload(from, x, 4 * LENGTH));
    ASSERT_OK(kerna_array_upload(to, y, 4 * LENGTH));
    ASSERT_OK(kerna_blas_axpy(2, from, to, NULL));
    for (int j = 0; j < LENGTH; ++j) y[j] += 2 * x[j];
    EXPECT_BYTES(downloaded(to), y, 4 * LENGTH);
  }
}

TEST(an_offset_beside_an_address_is_refused_and_not_ignored) {
  const uint64_t address = native_of(new_ints(8, 0)).address;
  if (address == 0) skip_because("the device's memory has no addresses");
  EXPECT_FAILS(kerna_array_wrap(tested.context, KERNA_INT32, SHAPE(4),
                                SIZED(kerna_foreign_memory, .address = address, .offset = 16),
                                &(kerna_array){NULL}),
               KERNA_ERROR_VALUE, "offset", "add");
}
