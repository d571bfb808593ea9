// A kernel may go on past a view that it was given unchecked.
#include "raw_driver.h"

TEST(what_a_kernel_writes_past_an_unchecked_view_keeps_its_order) {
  kerna_array in = new_ints(BLOCK, 1);
  kerna_array out = new_ints(BLOCK, 0);
  kerna_stream stream = new_stream();
  offset(in, out, -1, stream);  // so that compiling does not outlast the delay
  ASSERT_OK(kerna_stream_synchronize(stream));
  delay(stream);
  ASSERT_OK(kerna_launch(kernel("basic", "offset"),
                         CONFIG(.grid = {1}, .block = {BLOCK}, .stream = stream),
                         ARGS(kerna_arg_array(in), kerna_arg_unchecked(sliced(out, 0, 0, 1, 1)),
                              kerna_arg_int(1), kerna_arg_int(BLOCK))));
  EXPECT_ALL(sliced(out, 0, 1, BLOCK - 1, 1), 2);
}
