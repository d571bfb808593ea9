#include "core/order/command.hpp"

#include "core/order/recording.hpp"

namespace kerna {
namespace {

struct Enqueuer {
  void operator()(const backend::Launch& launch) const { queue.launch(launch); }
  void operator()(const work::Copy& copy) const { queue.copy(copy.to, copy.from, copy.bytes); }
  void operator()(const work::Fill& fill) const { queue.fill(fill.to, fill.pattern, fill.bytes); }
  void operator()(const work::FillTexture& fill) const {
    queue.fill_texture(*fill.to, fill.box, fill.from);
  }
  void operator()(const work::ReadTexture& read) const {
    queue.read_texture(read.to, *read.from, read.box);
  }
  void operator()(const work::CallHost& host) const { queue.call_host(*host.call); }
  void operator()(const work::Prefetch& move) const {
    queue.prefetch(move.start, move.bytes, move.to_host);
  }
  void operator()(const backend::LibraryCall& call) const { queue.call_library(call); }
  void operator()(const work::Replay& replay) const {
    replay.native ? replay.native->launch(queue) : replay.recording->enqueue(queue);
  }
  void operator()(work::External /*external*/) const {}

  backend::Queue& queue;
};

}  // namespace

void enqueue(const Work& given, backend::Queue& queue) { std::visit(Enqueuer{queue}, given); }

Command::Command(std::span<const Access> accesses, const Work& given)
    : work_(given), accesses_(accesses.begin(), accesses.end()) {
  for (Access& access : accesses_) access.stamp = nullptr;
  if (auto* launch = std::get_if<backend::Launch>(&work_)) {
    arguments_.assign(launch->arguments.begin(), launch->arguments.end());
    launch->arguments = arguments_;
    for (backend::Argument& argument : arguments_) {
      const auto* value = static_cast<const std::byte*>(argument.external);
      if (value) argument.external = keep({value, argument.bytes}).data();
    }
  } else if (auto* fill = std::get_if<work::Fill>(&work_)) {
    fill->pattern = keep(fill->pattern);
  } else if (auto* replay = std::get_if<work::Replay>(&work_)) {
    replayed_ = replay->recording->shared_from_this();
    replay->native = nullptr;  // It goes with its graph, and cannot be captured in another.
  }
}

std::span<const std::byte> Command::keep(std::span<const std::byte> bytes) {
  return values_.emplace_back(bytes.begin(), bytes.end());
}

}  // namespace kerna
