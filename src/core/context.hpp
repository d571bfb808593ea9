// A context: a default stream, and the streams that were made beside it.
#pragma once

#include <memory>

#include "core/order/stream.hpp"

namespace kerna {

class Context {
 public:
  explicit Context(Device& device);

  Device& device() const { return device_; }
  const std::shared_ptr<Stream>& default_stream() const { return default_stream_; }

  // The stream given, which must be of this device, or else the default one.
  Stream& choose(Stream* stream) const {
    if (!stream) return *default_stream_;
    require_device(stream->device(), device_, "the stream");
    return *stream;
  }

  std::shared_ptr<Stream> create_stream(int32_t priority = 0);
  std::shared_ptr<Stream> adopt_stream(void* native);
  void synchronize(const Deadline& deadline) const;

 private:
  std::shared_ptr<Stream> add(std::unique_ptr<backend::Queue> queue, Stream::Origin origin);

  Device& device_;
  WeakList<Stream> streams_;
  WeakList<Timeline> timelines_;  // These last while a released stream's work runs on.
  const std::shared_ptr<Stream> default_stream_;
};

}  // namespace kerna
