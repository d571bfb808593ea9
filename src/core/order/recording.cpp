#include "core/order/recording.hpp"

namespace kerna {

void Recording::add(Command command) {
  for (const Access& access : command.accesses()) {
    const auto [entry, is_new] = access_index_.try_emplace(
        {access.resource->shared_from_this(), access.writes}, accesses_.size());
    if (is_new) {
      accesses_.push_back({access.resource, access.span, access.writes, &stamps_.emplace_back()});
    }
    Span& span = accesses_[entry->second].span;
    span = hull(span, access.span);
  }
  commands_.push_back(std::move(command));
}

void Recording::enqueue(backend::Queue& queue) const {
  for (const Command& command : commands_) kerna::enqueue(command.work(), queue);
}

}  // namespace kerna
