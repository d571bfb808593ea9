// Fourier transforms, held against the definition. The Python suite has every layout and length.
#include <complex.h>
#include <math.h>

#include "fixtures.h"

enum { ROWS = 6, COLUMNS = 37, HALF = COLUMNS / 2 + 1 };

static const uint32_t both_axes[] = {0, 1};

static double complex frequency(const float* signal, int row, int column) {
  double complex sum = 0;
  for (int j = 0; j < ROWS; ++j) {
    for (int k = 0; k < COLUMNS; ++k) {
      const double turns = (double)(j * row) / ROWS + (double)(k * column) / COLUMNS;
      sum += signal[j * COLUMNS + k] * cexp(-2 * M_PI * I * turns);
    }
  }
  return sum;
}

static void expect_spectrum(kerna_array array, const float* signal) {
  const float complex* got = downloaded(array);
  const int kept = (int)info_of(array).shape[1];
  for (int i = 0; i < ROWS * kept; ++i) {
    const double error = cabs(got[i] - frequency(signal, i / kept, i % kept));
    if (!EXPECT(error < 1e-4, "element %d is out by %g", i, error)) return;
  }
}

TEST(real_numbers_give_half_a_spectrum_or_all_of_it_and_come_back) {
  const float* signal = random_floats(ROWS * COLUMNS);
  kerna_array x = uploaded(signal, KERNA_FLOAT32, SHAPE(ROWS, COLUMNS));
  kerna_array half = new_array(KERNA_COMPLEX64, SHAPE(ROWS, HALF));
  kerna_array whole = transposed(new_array(KERNA_COMPLEX64, SHAPE(COLUMNS, ROWS)));
  kerna_array back = new_array(KERNA_FLOAT32, SHAPE(ROWS, COLUMNS));
  ASSERT_OK(kerna_fft(x, half, 2, both_axes, NULL, KERNA_FFT_FORWARD, 1, new_stream()));
  ASSERT_OK(kerna_fft(x, whole, 2, both_axes, NULL, KERNA_FFT_FORWARD, 1, NULL));
  ASSERT_OK(kerna_fft(half, back, 2, both_axes, NULL, KERNA_FFT_INVERSE, 1.0 / (ROWS * COLUMNS),
                      new_stream()));
  expect_spectrum(half, signal);
  expect_spectrum(whole, signal);
  const float* got = downloaded(back);
  for (int i = 0; i < ROWS * COLUMNS; ++i) {
    if (!EXPECT(fabsf(got[i] - signal[i]) < 1e-5, "element %d is %g", i, got[i])) return;
  }
}

TEST_ONCE(a_transform_that_makes_no_sense_is_refused) {
  kerna_array x = new_array(KERNA_COMPLEX64, SHAPE(4, 6));
  kerna_array reals = new_array(KERNA_FLOAT32, SHAPE(4, 6));
  const kerna_fft_direction forward = KERNA_FFT_FORWARD;
  EXPECT_FAILS(kerna_fft(reals, reals, 2, both_axes, NULL, forward, 1, NULL), KERNA_ERROR_TYPE,
               "float32 and float32");
  EXPECT_FAILS(kerna_fft(x, reals, 2, both_axes, NULL, forward, 1, NULL), KERNA_ERROR_VALUE,
               "takes shape (4, 4)");
  EXPECT_FAILS(kerna_fft(x, selected(x, 0, 0), 1, both_axes, NULL, forward, 1, NULL),
               KERNA_ERROR_VALUE, "(4, 6) and (6,)");
  EXPECT_FAILS(kerna_fft(x, x, 1, (uint32_t[]){2}, NULL, forward, 1, NULL), KERNA_ERROR_INDEX,
               "axis 2");
  EXPECT_FAILS(kerna_fft(x, x, 1, both_axes, STRIDES(-3), forward, 1, NULL), KERNA_ERROR_VALUE,
               "-3");
  EXPECT_FAILS(kerna_fft(x, x, 1, NULL, NULL, forward, 1, NULL), KERNA_ERROR_VALUE, "axes");
  EXPECT_FAILS(kerna_fft(x, x, 1, both_axes, NULL, -1, 1, NULL), KERNA_ERROR_VALUE, "direction");
  EXPECT_FAILS(kerna_fft(x, broadcast(x, SHAPE(4, 6)), 1, both_axes, NULL, forward, 1, NULL),
               KERNA_ERROR_VALUE, "read-only");
  EXPECT_FAILS(kerna_fft(NULL, x, 1, both_axes, NULL, forward, 1, NULL), KERNA_ERROR_HANDLE,
               "null");
}
