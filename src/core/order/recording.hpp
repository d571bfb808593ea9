// Work that was checked and kept instead of run.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "core/order/usage.hpp"

namespace kerna {

// Owns all that it needs, but for resources, which the recording keeps alive.
using Command = std::function<void(backend::Queue&)>;

class Recording {
 public:
  void add(std::span<const Access> accesses, Command command);
  void enqueue(backend::Queue& queue) const;

  bool is_empty() const { return commands_.empty(); }
  // At most two for each resource, so that a replay's cost does not grow with its length.
  std::span<const Access> accesses() const { return accesses_; }

 private:
  std::vector<Command> commands_;
  std::vector<Access> accesses_;
  std::deque<Stamp> stamps_;
  std::map<std::pair<std::shared_ptr<Resource>, bool>, size_t> access_index_;
};

// A command with its own copy of the launch's arguments.
Command owning(const backend::Launch& launch);

}  // namespace kerna
