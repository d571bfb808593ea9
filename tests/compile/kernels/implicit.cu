// Valid for nvcc, with no #include.
#ifndef M_PI
#define M_PI 3.0f
#endif
#if !defined(INFINITY) || !defined(RAND_MAX) || INT_MAX != 0x7FFFFFFF || BYTE_ORDER == BIG_ENDIAN
#error a macro is missing
#endif
#if defined(FLT_MAX) || defined(UINT32_MAX)
#error these need a header
#endif

template <class, class>
constexpr bool same = false;
template <class T>
constexpr bool same<T, T> = true;

struct Two {
  int8_t first;
  int32_t second;
};
static_assert(offsetof(Two, second) == 4 && same<int64_t, long> && same<ssize_t, long>);
static_assert(M_PI == 0x1.921fb54442d18p1 && INFINITY > MAXFLOAT && HUGE_VAL > 0);
static_assert(INT_MIN == -0x7FFFFFFF - 1 && LLONG_MIN < 0 && ULONG_MAX == ~0UL && EOF == -1);
static_assert(same<std::ptrdiff_t, long> && same<std::nullptr_t, decltype(nullptr)>);

extern "C" __global__ void implicit(uint* a, ushort b, ulong c, int64_t d, std::size_t n,
                                    double* out) {
  assert(a != NULL);
  const float x = out[0];
  static_assert(same<decltype(std::sqrt(x)), float>);
  static_assert(same<decltype(std::pow(x, 2.0)), double> && same<decltype(pow(x, x)), float>);
  out[1] = std::floor(x) + std::abs(d) + pow(b, c) + pow(2, n) + std::isnan(NAN);
  *a = 1;
}
