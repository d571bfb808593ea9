#include "core/order/recording.hpp"

#include <algorithm>

namespace kerna {

Recording::Recording(const Recording& other) : enable_shared_from_this(other) {
  for (const Command& command : other.commands_) add({command.accesses(), command.work()});
}

void Recording::add(Command command) {
  hold(command.accesses());
  commands_.push_back(std::move(command));
}

void Recording::replace(size_t step, Command command, const std::function<void()>& prepare) {
  const auto same = [](const Access& a, const Access& b) {
    return a.resource == b.resource && a.span == b.span && a.writes == b.writes;
  };
  if (!std::ranges::equal(commands_[step].accesses(), command.accesses(), same)) {
    is_untidy_ = true;
    hold(command.accesses());
  }
  prepare();
  commands_[step] = std::move(command);
}

void Recording::tidy() {
  if (!is_untidy_) return;
  Recording fresh;
  for (const Command& command : commands_) fresh.hold(command.accesses());
  accesses_.swap(fresh.accesses_);
  stamps_.swap(fresh.stamps_);
  access_index_.swap(fresh.access_index_);
  is_untidy_ = false;
}

void Recording::hold(std::span<const Access> accesses) {
  for (const Access& access : accesses) {
    const auto [entry, is_new] = access_index_.try_emplace(
        {access.resource->shared_from_this(), access.writes}, accesses_.size());
    if (is_new) {
      accesses_.push_back({access.resource, access.span, access.writes, &stamps_.emplace_back()});
    }
    Span& span = accesses_[entry->second].span;
    span = hull(span, access.span);
  }
}

void Recording::enqueue(backend::Queue& queue) const {
  for (const Command& command : commands_) kerna::enqueue(command.work(), queue);
}

}  // namespace kerna
