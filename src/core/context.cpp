#include "core/context.hpp"

#include "core/device_list.hpp"
#include "core/order/captures.hpp"

namespace kerna {

Context::Context(Device& device)
    : device_(device),
      default_stream_(
          add(device.making_room_for([&] { return device.native().create_queue(true); }),
              Stream::Origin::context_default)) {
  settle_before_exit(device);
}

std::shared_ptr<Stream> Context::create_stream(int32_t priority) {
  const auto create = [&] { return device_.native().create_priority_queue(priority); };
  return add(device_.making_room_for(create), Stream::Origin::created);
}

std::shared_ptr<Stream> Context::adopt_stream(void* native) {
  auto stream = add(device_.native().wrap_queue(native), Stream::Origin::adopted);
  watch_for_captures(stream);
  return stream;
}

std::shared_ptr<Stream> Context::add(std::unique_ptr<backend::Queue> queue, Stream::Origin origin) {
  auto stream = std::make_shared<Stream>(device_, std::move(queue), origin);
  streams_.add(stream);
  timelines_.add(stream->timeline());
  return stream;
}

void Context::synchronize(const Deadline& deadline) const {
  for (const auto& stream : streams_.alive()) stream->synchronize(deadline);
  for (const auto& timeline : timelines_.alive()) timeline->wait_until_idle(deadline);
  device_.deliver_reports();
}

}  // namespace kerna
