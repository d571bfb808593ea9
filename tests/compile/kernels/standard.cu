// The C library's headers. The values are those of the standard, for the types of x86-64 Linux.
#include <inttypes.h>
#include <stdbool.h>

#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Two {
  int8_t first;
  std::uint64_t second;
};
static_assert(offsetof(Two, second) == 8 && sizeof(uintptr_t) == sizeof(void*));
static_assert(INT8_MIN == -128 && INT16_MAX == 0x7FFF && INT32_MIN == -0x7FFFFFFF - 1);
static_assert(UINT8_MAX == 255 && UINT32_MAX == ~0U && UINT64_MAX == ~0ULL && SIZE_MAX == ~0UL);
static_assert(INT64_MAX == LLONG_MAX && LONG_MIN == INT64_MIN && INT_MAX == INT32_MAX);
static_assert(sizeof(UINT64_C(1)) == 8 && int8_t(-1) < 0 && uint16_t(-1) == USHRT_MAX);
static_assert(FLT_MAX == 0x1.fffffep127F && FLT_MIN == 0x1p-126F && FLT_EPSILON == 0x1p-23F);
static_assert(DBL_MAX == 0x1.fffffffffffffp1023 && DBL_MIN == 0x1p-1022 && DBL_EPSILON == 0x1p-52);
static_assert(M_PI == 0x1.921fb54442d18p1 && M_E == 0x1.5bf0a8b145769p1 && INFINITY > DBL_MAX);

extern "C" __global__ void standard(float* out) {
  assert(out != NULL);
  const float root = std::sqrt(std::abs(out[0]));
  std::memcpy(out, &root, sizeof root);
  if (std::isnan(out[1] + NAN) == false) std::printf("a NaN went missing\n");
}
