#include "api/hazards.hpp"

#include <utility>

namespace kerna::api {

bool Hazards::is_announced(const void* handle) {
  for (const Hazards* list = first_; list; list = list->next_) {
    for (const auto& announced : std::span(list->handles_).first(list->count_)) {
      if (announced == handle) return true;
    }
  }
  return false;
}

Hazards& Hazards::adopt() {
  struct GiveUp {
    ~GiveUp() { std::exchange(own_, nullptr)->is_owned_ = false; }
  };
  Hazards* list = first_;
  while (list && list->is_owned_.exchange(true)) list = list->next_;
  if (!list) {
    list = new Hazards;
    list->next_ = first_;
    while (!first_.compare_exchange_weak(list->next_, list)) {
    }
  }
  own_ = list;
  [[maybe_unused]] thread_local const GiveUp at_thread_exit;
  return *list;
}

}  // namespace kerna::api
