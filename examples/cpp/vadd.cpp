// Adds two arrays on the best device, from PTX.
#include <iostream>
#include <kerna/kerna.hpp>
#include <numeric>

int main() try {
  const kerna::Device device = kerna::device();
  const kerna::Context context(device);
  const char* path = "ptx/vadd.ptx";
  const kerna::Function vadd = kerna::Module::load(context, path)["vadd_n"];

  constexpr size_t count = 1000;
  std::vector<float> host_a(count), host_b(count, 0.25F);
  std::iota(host_a.begin(), host_a.end(), 1.0F);
  const auto a = kerna::to_device(context, host_a);
  const auto b = kerna::to_device(context, host_b);
  const auto c = kerna::zeros<float>(context, count);

  vadd(kerna::at_least(count), a, b, c, count);
  const std::vector<float> sum = c.to_host();

  size_t right = 0;
  for (size_t i = 0; i < count; ++i) right += sum[i] == host_a[i] + host_b[i];
  std::cout << "C++: " << path << " on " << device.info().name << " (" << device.info().id << ")\n"
            << "a + b = [" << sum[0] << ", " << sum[1] << ", ..., " << sum.back() << "]; " << right
            << " of " << count << " are right\n";
  return right == count ? 0 : 1;
} catch (const kerna::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
