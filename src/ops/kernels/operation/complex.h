// Complex numbers of one precision. $N stands for their bits, 64 or 128, and $R for a part's type.
// They are structs, since OpenCL would multiply two vectors lane by lane, and say nothing.
typedef struct __attribute__((aligned($N / 8))) {
  $R re, im;
} complex$N;
typedef complex$N kerna_complex$N;

KERNA_INLINE complex$N make_complex$N($R re, $R im) {
  const complex$N z = {re, im};
  return z;
}

KERNA_OVERLOAD complex$N complex_neg(complex$N a) { return make_complex$N(-a.re, -a.im); }
KERNA_OVERLOAD complex$N complex_conj(complex$N a) { return make_complex$N(a.re, -a.im); }
KERNA_OVERLOAD $R complex_abs(complex$N a) { return hypot(a.re, a.im); }
KERNA_OVERLOAD $R complex_arg(complex$N a) { return atan2(a.im, a.re); }

KERNA_OVERLOAD complex$N complex_add(complex$N a, complex$N b) {
  return make_complex$N(a.re + b.re, a.im + b.im);
}

KERNA_OVERLOAD complex$N complex_sub(complex$N a, complex$N b) {
  return make_complex$N(a.re - b.re, a.im - b.im);
}

KERNA_OVERLOAD complex$N complex_mul(complex$N a, complex$N b) {
  return make_complex$N(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

// Smith's way, which does not overflow in the squares of the parts.
KERNA_OVERLOAD complex$N complex_div(complex$N a, complex$N b) {
  if (b.re == 0 && b.im == 0) return make_complex$N(a.re / fabs(b.re), a.im / fabs(b.re));
  if (fabs(b.re) >= fabs(b.im)) {
    const $R ratio = b.im / b.re, scale = b.re + b.im * ratio;
    return make_complex$N((a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale);
  }
  const $R ratio = b.re / b.im, scale = b.im + b.re * ratio;
  return make_complex$N((a.re * ratio + a.im) / scale, (a.im * ratio - a.re) / scale);
}

KERNA_OVERLOAD complex$N complex_exp(complex$N a) {
  const $R size = exp(a.re);
  return make_complex$N(size * cos(a.im), a.im == 0 ? a.im : size * sin(a.im));
}

KERNA_OVERLOAD complex$N complex_log(complex$N a) {
  const $R size = complex_abs(a);
  const $R big = fmax(fabs(a.re), fabs(a.im)), small = fmin(fabs(a.re), fabs(a.im));
  const bool is_near_one = size > 0.7f && size < 1.7f;
  return make_complex$N(is_near_one ? log1p((big - 1) * (big + 1) + small * small) / 2 : log(size),
                        complex_arg(a));
}

KERNA_OVERLOAD complex$N complex_sqrt(complex$N a) {
  if (isinf(a.im)) return make_complex$N(fabs(a.im), a.im);
  if (a.re == 0 && a.im == 0) return make_complex$N(0, a.im);
  const $R scale = fabs(a.re) > 1 || fabs(a.im) > 1 ? 0.25f : 4.0f;
  const $R big = sqrt((fabs(a.re * scale) + hypot(a.re * scale, a.im * scale)) / 2) / sqrt(scale);
  const $R small = fabs(a.im) / (2 * big);
  return a.re >= 0 ? make_complex$N(big, copysign(small, a.im))
                   : make_complex$N(small, copysign(big, a.im));
}
