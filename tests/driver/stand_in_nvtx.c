// Stands in for NVTX with a profiler attached: it prints what it is told.
#include <stdio.h>

int nvtxRangePushA(const char* name) { return printf("push %s\n", name); }

int nvtxRangePop(void) { return printf("pop\n"); }
