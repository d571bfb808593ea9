#include "core/order/recording.hpp"

namespace kerna {

void Recording::add(std::span<const Access> accesses, Command command) {
  for (const Access& access : accesses) {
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
  for (const Command& command : commands_) command(queue);
}

Command owning(const backend::Launch& launch) {
  struct Kept {
    std::vector<backend::Argument> arguments;
    std::vector<std::vector<std::byte>> values;
  };
  const auto kept = std::make_shared<Kept>();
  kept->arguments.assign(launch.arguments.begin(), launch.arguments.end());
  for (backend::Argument& argument : kept->arguments) {
    if (!argument.external) continue;
    const auto* value = static_cast<const std::byte*>(argument.external);
    argument.external = kept->values.emplace_back(value, value + argument.bytes).data();
  }
  return [kept, kernel = launch.kernel, geometry = launch.geometry](backend::Queue& queue) {
    queue.launch({kernel, geometry, kept->arguments});
  };
}

}  // namespace kerna
