// Complex numbers, as pairs whose + - and * act on each part.
#if IS_DOUBLE
typedef double Real;
typedef double2 Complex;
#else
typedef float Real;
typedef float2 Complex;
#endif

KERNA_FUNCTION Complex pair(Real real, Real imaginary) {
  Complex z;
  z.x = real;
  z.y = imaginary;
  return z;
}

#if KERNA_CUDA_C
KERNA_FUNCTION Complex operator+(Complex a, Complex b) { return pair(a.x + b.x, a.y + b.y); }
KERNA_FUNCTION Complex operator-(Complex a, Complex b) { return pair(a.x - b.x, a.y - b.y); }
KERNA_FUNCTION Complex operator*(Complex a, Complex b) { return pair(a.x * b.x, a.y * b.y); }
KERNA_FUNCTION Complex operator*(Complex a, Real b) { return pair(a.x * b, a.y * b); }
#endif

KERNA_FUNCTION Complex conjugate(Complex z) { return pair(z.x, -z.y); }

KERNA_FUNCTION Complex product(Complex a, Complex b) {
  return pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// A thread takes up to RUN of the `count` items. Neighbouring threads take neighbouring ones.
#define FIRST_ITEM ((ulong)KERNA_BLOCK * (RUN * THREADS) + KERNA_THREAD)
#define FOR_ITEMS(item, count)                                                            \
  for (ulong item = FIRST_ITEM, end = item + RUN * THREADS; item < end && item < (count); \
       item += THREADS)
