// Prints what a kernel that was built into the program makes of six ones.
#include <iostream>
#include <kerna/kerna.hpp>

#ifdef NDEBUG
#error "Kerna has turned off the asserts of its parent project"
#endif

#if __has_include("scale.cu.h")
#include "scale.cu.h"
#else
#include "vadd.ptx.h"
#endif

struct Dim3 {  // as CUDA's dim3
  unsigned x = 1, y = 1, z = 1;
};

int main() {
  const kerna::Context context(kerna::device());
  const auto x = kerna::to_device(context, std::vector<float>(6, 1));
#if __has_include("scale.cu.h")
  kerna::Module::compile(context, scale_cu)["scale"](kerna::grid(Dim3{1, 3}, Dim3{2}), x);
#else
  kerna::Module::compile(context, vadd_ptx)["vadd"](kerna::grid(Dim3{3}, 2), x, x, x);
#endif
  for (const float value : x.to_host()) std::cout << value;
  try {
    x.select(0, 6);
  } catch (const kerna::Error& error) {
    std::cout << ' ' << error.status_name();
  }
}
