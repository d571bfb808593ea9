// Misbehaves as KERNA_TEST_FAULT says: as an OpenCL driver that is opened, or, when preloaded, as
// the disk under a cache entry and as a device.
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_chosen(const char* fault) {
  const char* chosen = getenv("KERNA_TEST_FAULT");
  return chosen && strcmp(chosen, fault) == 0;
}

__attribute__((constructor)) static void be_opened(void) {
  if (is_chosen("driver_crashes")) raise(SIGSEGV);
  while (is_chosen("driver_hangs")) pause();
  if (is_chosen("driver_exits")) {
    puts("no licence");
    exit(0);
  }
}

ssize_t write(int file, const void* bytes, size_t count) {
  if (count < 8 || memcmp(bytes, "KERNA-CE", 8) != 0) return syscall(SYS_write, file, bytes, count);
  const ssize_t half = syscall(SYS_write, file, bytes, count / 2);
  if (is_chosen("writer_is_killed")) raise(SIGKILL);
  if (is_chosen("writer_pauses")) raise(SIGSTOP);
  if (!is_chosen("disk_fills")) return half;
  errno = ENOSPC;
  return -1;
}

// A device that takes every launch and runs none. Kerna prefers preloaded OpenCL functions.
int clEnqueueNDRangeKernel(void) { return 0; }
