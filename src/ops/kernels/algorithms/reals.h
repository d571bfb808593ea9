// `Real` is the type in which to compute with a floating PART.
#if IS_FLOAT && BYTES == 2
typedef float Real;
#define widened(x) (IS_BFLOAT ? kerna_bfloat16_to_float(x) : kerna_half_to_float(x))
#define rounded(x) (IS_BFLOAT ? kerna_float_to_bfloat16(x) : kerna_float_to_half(x))
#elif IS_FLOAT
typedef PART Real;
#define widened(x) (x)
#define rounded(x) (x)
#endif
