// Work that was checked and kept instead of run.
#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "core/order/command.hpp"

namespace kerna {

// It keeps alive the resources that its commands access.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  void add(Command command);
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

}  // namespace kerna
