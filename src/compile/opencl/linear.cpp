#include "compile/opencl/linear.hpp"

#include <algorithm>

namespace kerna::compile::opencl {

void Linear::add(Unknown unknown, uint64_t factor) {
  if ((factors_[unknown] += factor) == 0) factors_.erase(unknown);
}

std::optional<int64_t> Linear::constant() const {
  if (factors_.empty()) return 0;
  if (factors_.size() == 1 && factors_.contains(one)) return factors_.at(one);
  return std::nullopt;
}

bool Linear::is_uniform() const {
  return std::ranges::all_of(factors_, [](const auto& term) { return term.first % 2 == 0; });
}

Linear Linear::operator+(const Linear& other) const {
  Linear sum = *this;
  for (const auto& [unknown, factor] : other.factors_) sum.add(unknown, factor);
  return sum;
}

Linear Linear::operator-(const Linear& other) const {
  Linear difference = *this;
  for (const auto& [unknown, factor] : other.factors_) difference.add(unknown, -factor);
  return difference;
}

Linear Unknowns::just(Linear::Unknown unknown, uint64_t factor) {
  Linear sum;
  sum.add(unknown, factor);
  return sum;
}

Linear Unknowns::named(const std::string& name, bool is_uniform) {
  return just(names_.try_emplace(name, next(is_uniform)).first->second);
}

Linear Unknowns::product(const Linear& a, const Linear& b) {
  Linear sum;
  for (const auto& [x, x_factor] : a.factors_) {
    for (const auto& [y, y_factor] : b.factors_) {
      const auto [low, high] = std::minmax(x, y);
      const Linear::Unknown both =
          low == Linear::one
              ? high
              : products_.try_emplace({low, high}, next((x | y) % 2 == 0)).first->second;
      sum.add(both, x_factor * y_factor);
    }
  }
  return shortened(sum);
}

Linear Unknowns::shortened(const Linear& sum) {
  constexpr size_t max_terms = 16;
  return sum.factors_.size() > max_terms ? fresh(sum.is_uniform()) : sum;
}

}  // namespace kerna::compile::opencl
