// One thread begins a graph on a stream that another is copying on.
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "raw_driver.h"

struct race {
  kerna_stream stream;
  struct gate* writer;
  struct gate* reader;
};

static void* begin_during_the_copy(void* argument) {
  const struct race* race = argument;
  usleep(30000);
  EXPECT_OK(kerna_graph_begin(race->stream));
  OPEN_GATE(race->writer);
  usleep(30000);
  OPEN_GATE(race->reader);
  return NULL;
}

TEST(a_download_that_a_recording_overtakes_leaves_host_memory_alone_after_it_returns) {
  kerna_array array = new_ints(BLOCK, 0);
  kerna_stream writing = new_stream();
  struct race race = {new_stream(), close_gate(writing)};
  race.reader = close_gate(race.stream);
  ASSERT_OK(kerna_array_fill(array, kerna_arg_int(1), writing));

  pthread_t thread;
  pthread_create(&thread, NULL, begin_during_the_copy, &race);
  void* host = poisoned(4 * BLOCK);
  EXPECT_FAILS(kerna_array_read(array, host, NULL, race.stream, KERNA_FOREVER), KERNA_ERROR_STATE,
               "recording");
  memset(host, POISON, 4 * BLOCK);
  pthread_join(thread, NULL);
  ended_graph(race.stream);
  ASSERT_OK(kerna_stream_synchronize(race.stream));
  EXPECT_BYTES(host, poisoned(4 * BLOCK), 4 * BLOCK);
}
