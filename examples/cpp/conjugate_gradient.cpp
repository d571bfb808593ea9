// Solves Poisson's equation on a square by conjugate gradients. Each expression is fused,
// and even the step sizes stay on the device. Only the final error comes back to the host.
#include <iostream>
#include <kerna/kerna.hpp>

namespace {

constexpr int kSide = 64, kSteps = 300;

// A grid has a border of zeros. This is its inside, moved by some rows and columns.
kerna::Array<double> inside(const kerna::Array<double>& grid, int down = 0, int right = 0) {
  return grid.slice(0, 1 + down, kSide).slice(1, 1 + right, kSide);
}

kerna::Expression<double> laplacian(const kerna::Array<double>& grid) {
  return 4 * inside(grid) - inside(grid, -1, 0) - inside(grid, 1, 0) - inside(grid, 0, -1) -
         inside(grid, 0, 1);
}

kerna::Array<double> solve(const kerna::Context& context, const kerna::Array<double>& b) {
  const auto grid = kerna::zeros<double>(context, {kSide + 2, kSide + 2});
  const auto p = inside(grid);
  const auto r = kerna::to_device(context, b);
  auto x = kerna::zeros<double>(context, {kSide, kSide});
  p.copy_from(r);

  auto rr = sum(r * r);
  for (int step = 0; step < kSteps; ++step) {
    const kerna::Array<double> ap = laplacian(grid);
    const auto alpha = rr / sum(p * ap);
    x += alpha * p;
    r -= alpha * ap;
    auto next = sum(r * r);
    assign(p, r + next / rr * p);
    rr = std::move(next);
  }
  return x;
}

}  // namespace

int main() try {
  const kerna::Context context(kerna::device());
  const auto truth = kerna::zeros<double>(context, {kSide + 2, kSide + 2});
  assign(inside(truth), sin(0.3 * kerna::element_index(0) * kerna::element_index(1)));

  const auto x = solve(context, laplacian(truth));

  const double error = max(abs(x - inside(truth))).to_host()[0];
  std::cout << kSteps << " steps on " << context.device().info().name << "; the largest error is "
            << error << '\n';
  return error < 1e-9 ? 0 : 1;
} catch (const kerna::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
