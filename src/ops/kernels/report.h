// Fills in a kerna_report, unless another thread was first. Failures count from 1, and the values
// are {0} to {3} in their messages. A kernel's last parameter is `KERNA_GLOBAL uint* report`.
KERNA_FUNCTION void kerna_fail(KERNA_GLOBAL uint* report, uint failure, long a, long b, long c,
                               long d) {
  // The report is in host memory, where an atomic from each of a million threads takes long.
  volatile KERNA_GLOBAL uint* words = report;
  if (words[0] != 0 || kerna_atomic_cas(report, 0u, 1u) != 0) return;
  volatile KERNA_GLOBAL long* values = (volatile KERNA_GLOBAL long*)(report + 8);
  words[2] = KERNA_THREAD;
  words[5] = KERNA_BLOCK;
  words[3] = words[4] = words[6] = words[7] = 0;
  values[0] = a;
  values[1] = b;
  values[2] = c;
  values[3] = d;
  kerna_fence();
  words[1] = failure;
}
