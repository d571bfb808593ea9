#if KERNA_CUDA_C
#define ZERO PART()
#else
#define ZERO 0
#endif

// Elements move in units of PART.
KERNEL void gather(OUT(result), IN(source), IN(indices), Walk walk, Rule rule,
                   KERNA_GLOBAL uint* report) {
  KERNA_BEGIN();
  FOR_EACH(step, walk) {
    const long index = INDEX(step);
    PART unit = ZERO;
    if (index >= 0) unit = AT(const PART, source, step.at.b + index * rule.stride);
    AT(PART, result, step.at.a) = unit;
  }
}
