#include "core/order/graph.hpp"

namespace kerna {

Graph::Graph(std::shared_ptr<Context> context, Stream& stream)
    : context_(std::move(context)), recording_(stream.end_recording()) {
  if (recording_->is_empty()) return;
  Device& device = stream.device();
  const auto enqueue = [&](backend::Queue& queue) { recording_->enqueue(queue); };
  native_ = device.making_room_for([&] { return device.native().capture(enqueue); });
}

void Graph::launch(Stream* stream) const {
  const auto submit = [&] {
    context_->choose(stream).submit_once(recording_->accesses(),
                                         work::Replay{recording_.get(), native_.get()});
  };
  // A list that fails may be half given, so it is not given again.
  native_ ? context_->device().making_room_for(submit) : submit();
}

}  // namespace kerna
