// What a stream can be asked to do, as plain values.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "core/order/usage.hpp"

namespace kerna {

class Recording;

namespace work {

struct Copy {
  backend::Place to;
  backend::Place from;
  uint64_t bytes;
};

struct Fill {
  backend::Place to;
  uint64_t bytes;
  std::span<const std::byte> pattern;
};

struct FillTexture {
  const backend::Texels* to;
  backend::Box box;
  backend::Place from;
};

struct ReadTexture {
  backend::Place to;
  const backend::Texels* from;
  backend::Box box;
};

struct CallHost {
  backend::HostCall* call;
};

struct Prefetch {
  backend::Place start;
  uint64_t bytes;
  bool to_host;
};

struct Replay {
  const Recording* recording;
  backend::Graph* native;  // the same commands as one driver object, if there is one
};

// The caller gives it to the native queue. Only its accesses are known.
struct External {};

}  // namespace work

// It borrows what it points to, so that work which is run at once copies and allocates nothing.
using Work = std::variant<backend::Launch, work::Copy, work::Fill, work::FillTexture,
                          work::ReadTexture, work::CallHost, work::Prefetch, backend::LibraryCall,
                          work::Replay, work::External>;

void enqueue(const Work& given, backend::Queue& queue);

// Work that is kept for later, with its accesses. It has its own copy of what the work borrowed,
// but for the resources that it accesses, which its keeper must hold.
class Command {
 public:
  Command(std::span<const Access> accesses, const Work& given);
  Command(Command&&) = default;
  Command& operator=(Command&&) = default;

  const Work& work() const { return work_; }
  // They have no stamps.
  std::span<const Access> accesses() const { return accesses_; }

 private:
  std::span<const std::byte> keep(std::span<const std::byte> bytes);

  Work work_;
  std::vector<Access> accesses_;
  // What the work points to. A move leaves it in place.
  std::vector<backend::Argument> arguments_;
  std::vector<std::vector<std::byte>> values_;
  std::shared_ptr<const Recording> replayed_;
};

}  // namespace kerna
