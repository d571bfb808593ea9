// A vector of fixed capacity that never allocates, and costs nothing for the room it does not use.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <utility>

namespace kerna {

// The caller keeps within the capacity.
template <class T, size_t capacity>
class InlineVector {
 public:
  InlineVector() {}  // Not defaulted, which would let `{}` zero the storage.
  InlineVector(const InlineVector&) = delete;
  InlineVector& operator=(const InlineVector&) = delete;
  ~InlineVector() { std::destroy_n(data(), size_); }

  template <class... Args>
  T& emplace_back(Args&&... args) {
    T* item = new (data() + size_) T{std::forward<Args>(args)...};
    ++size_;
    return *item;
  }

  T* data() { return reinterpret_cast<T*>(storage_); }
  std::span<T> items() { return {data(), size_}; }

 private:
  size_t size_ = 0;
  alignas(T) std::byte storage_[capacity * sizeof(T)];
};

}  // namespace kerna
