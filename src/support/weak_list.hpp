// A thread-safe list that does not keep its members alive.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace kerna {

template <class T>
class WeakList {
 public:
  void add(const std::shared_ptr<T>& member) {
    const std::lock_guard lock(mutex_);
    if (members_.size() == members_.capacity()) {
      std::erase_if(members_, [](const auto& old) { return old.expired(); });
    }
    members_.push_back(member);
  }

  std::vector<std::shared_ptr<T>> alive() const {
    std::vector<std::shared_ptr<T>> found;
    const std::lock_guard lock(mutex_);
    for (const auto& member : members_) {
      if (auto held = member.lock()) found.push_back(std::move(held));
    }
    return found;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<T>> members_;
};

}  // namespace kerna
