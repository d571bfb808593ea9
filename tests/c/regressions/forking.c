// Forking after a back end was asked for in vain.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixtures.h"

CHILD(fork_after_finding_no_gpu) {
  EXPECT_FAILS(kerna_backend_check(KERNA_BACKEND_CUDA), KERNA_ERROR_UNAVAILABLE);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    open_tested_device();
    exit(EXPECT_ALL(new_ints(BLOCK, 3), 3) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT(status == 0, "the forked child ended with wait status %#x", status);
}

TEST_ONCE(a_child_forked_after_finding_no_gpu_can_use_the_cpu) {
  EXPECT_CLEAN(
      run_child("fork_after_finding_no_gpu",
                LIST("KERNA_DEVICE=cpu", "CUDA_VISIBLE_DEVICES=", "ASAN_OPTIONS=detect_leaks=0")));
}
