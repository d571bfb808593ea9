// Arithmetic on any type of number, given the defines of type_defines() in ops/blas/blas.cpp.
typedef STORED Stored;  // an element of an array
typedef SUM Sum;        // what products are summed in
typedef PART Part;      // its real part

#if IS_FLOAT16
#define widened(x) half_to_float(x)
#define narrowed(x) float_to_half(x)
#elif IS_BFLOAT16
#define widened(x) bfloat16_to_float(x)
#define narrowed(x) float_to_bfloat16(x)
#elif IS_BOOL
#define widened(x) ((Sum)((x) != 0))
#define narrowed(x) ((Stored)((x) != 0))
#else
#define widened(x) ((Sum)(x))
#define narrowed(x) ((Stored)(x))
#endif

#if IS_COMPLEX

KERNA_FUNCTION Sum sum_of(Part real, Part imaginary) {
  Sum z;
  z.x = real;
  z.y = imaginary;
  return z;
}
KERNA_FUNCTION Sum plus(Sum a, Sum b) { return sum_of(a.x + b.x, a.y + b.y); }
KERNA_FUNCTION Sum times(Sum a, Sum b) {
  return sum_of(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
KERNA_FUNCTION Sum plus_product(Sum sum, Sum a, Sum b) {
  return sum_of(sum.x + a.x * b.x - a.y * b.y, sum.y + a.x * b.y + a.y * b.x);
}
// A real factor, such as 1, must not turn an infinite part into a NaN in the other.
KERNA_FUNCTION Sum times_factor(Sum factor, Sum z) {
  return factor.y == 0 ? sum_of(factor.x * z.x, factor.x * z.y) : times(factor, z);
}
KERNA_FUNCTION Sum conjugated_if(int is_wanted, Sum z) {
  return sum_of(z.x, is_wanted ? -z.y : z.y);
}
KERNA_FUNCTION bool is_zero(Sum z) { return z.x == 0 && z.y == 0; }
#define ZERO sum_of(0, 0)

#else

#define plus(a, b) ((a) + (b))
#define times(a, b) ((a) * (b))
#define plus_product(sum, a, b) ((sum) + (a) * (b))
#define times_factor(factor, x) ((factor) * (x))
#define conjugated_if(is_wanted, x) (x)
#define is_zero(x) ((x) == 0)
#define ZERO ((Sum)0)

#endif

// As in BLAS, what a factor of zero multiplies does not count, even if it is NaN.
#define scaled(factor, x) (is_zero(factor) ? ZERO : times_factor(factor, x))

// With a beta of zero, `old` is not read.
#define UPDATED(alpha, sum, beta, old)        \
  narrowed(is_zero(beta) ? scaled(alpha, sum) \
                         : plus(scaled(alpha, sum), scaled(beta, widened(old))))
