// The captures of other libraries that Kerna can see.
#pragma once

#include <memory>

namespace kerna {

class Stream;
struct Access;

// Call for each adopted stream.
void watch_for_captures(const std::shared_ptr<Stream>& stream);

// While this holds, a wait for a whole device would spoil a capture.
bool is_any_stream_captured();

// The stream through which work joins the capture that `captured` is in. It stands for that one
// capture, and lasts as long as its graph. So it may be asked when `captured` has been released,
// and even when its native stream has gone or is in another capture.
std::shared_ptr<Stream> stream_for_capture(const Stream& captured);

// Work belongs in a capture if it uses an array that is at home on a captured stream, or one that
// the graph writes. A call of several steps must settle that before the first: one that clears
// scratch memory would else run once, and not at each replay.
class StreamChoice {
 public:
  explicit StreamChoice(Stream& given) : given_(given) {}

  // That of an empty array has no resource.
  void add(const Access& access);
  // A captured stream, or else the one that was given.
  Stream& get() const;

 private:
  Stream& given_;
  std::shared_ptr<Stream> captured_;
  bool is_home_ = false;
};

}  // namespace kerna
