// Types that read the same in CUDA C and OpenCL C.
#pragma once

typedef double real;

typedef struct {
  float x, y;
} Pair;

typedef struct Mixed {
  int count;
  double sum;
} Mixed;

typedef struct {
  Pair corner;
  float sides[3];
} Nested;
