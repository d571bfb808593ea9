// The floating-point environment: traps, rounding mode, flush-to-zero and the status flags.
#pragma once

#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace kerna {

// Gives the thread the default environment while this lives, and then the host's back, with its
// flags. Kerna converts numbers on the caller's thread, some drivers run kernels there, and a
// driver's own threads inherit it.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

#ifdef __x86_64__
  // Every launch comes here, and fegetenv is slow. The functions of <cfenv> set the x87 and SSE
  // units alike, so SSE's register tells whether the host has changed anything.
  DefaultFloatEnvironment() : control_(_mm_getcsr()) {
    if (!was_default()) [[unlikely]] {
      replace();
    }
  }

  ~DefaultFloatEnvironment() {
    if (!was_default()) [[unlikely]] {
      restore();
    } else if (_mm_getcsr() != control_) [[unlikely]] {
      _mm_setcsr(control_);
    }
  }

 private:
  bool was_default() const { return (control_ & ~unsigned{_MM_EXCEPT_MASK}) == _MM_MASK_MASK; }

  const unsigned control_;
#else
  DefaultFloatEnvironment() { replace(); }
  ~DefaultFloatEnvironment() { restore(); }

 private:
#endif

  void replace() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }

  void restore() { std::fesetenv(&saved_); }

  fenv_t saved_;
};

}  // namespace kerna
