#include "core/order/captures.hpp"

#include <algorithm>

#include "core/order/retire.hpp"
#include "core/order/stream.hpp"
#include "support/weak_list.hpp"

namespace kerna {
namespace {

struct Watched {
  WeakList<Stream> adopted;
  WeakList<Stream> for_captures;
};

Watched& watched() {
  static auto& all = *new Watched;
  return all;
}

void* native_of(const Stream& stream) { return stream.timeline()->properties().native(); }

}  // namespace

void watch_for_captures(const std::shared_ptr<Stream>& stream) { watched().adopted.add(stream); }

bool is_any_stream_captured() {
  return std::ranges::any_of(watched().adopted.alive(), &Stream::is_captured) ||
         std::ranges::any_of(watched().for_captures.alive(), &Stream::is_captured);
}

std::shared_ptr<Stream> stream_for_capture(const Stream& captured) {
  Device& device = captured.device();
  const auto known = watched().for_captures.alive();
  const auto found = std::find_if(known.rbegin(), known.rend(), [&](const auto& each) {
    return &each->device() == &device && native_of(*each) == native_of(captured) &&
           each->is_captured();
  });
  if (found != known.rend()) return *found;

  auto made = std::make_shared<Stream>(device, device.native().wrap_queue(native_of(captured)),
                                       Stream::Origin::adopted);
  made->timeline()->queue().keep_for_capture(releasing_later(made));
  watched().for_captures.add(made);
  return made;
}

void StreamChoice::add(const Access& access) {
  if (is_home_ || !access.resource) return;
  std::shared_ptr<Stream> stream = access.resource->capturing_stream();
  if (!stream || &stream->device() != &given_.device()) return;
  // A capture can have several streams, and an array's owner expects the work on its own.
  is_home_ = stream == access.resource->home;
  if (is_home_ || !captured_) captured_ = std::move(stream);
}

Stream& StreamChoice::get() const {
  return !captured_ || given_.is_replayed() ? given_ : *captured_;
}

}  // namespace kerna
