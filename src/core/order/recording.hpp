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
  Recording() = default;
  Recording(const Recording& other);

  void add(Command command);
  // If `prepare` throws, no command changes. Call tidy() before the next accesses().
  void replace(size_t step, Command command, const std::function<void()>& prepare);
  // Lets go of what only replaced commands used.
  void tidy();
  void enqueue(backend::Queue& queue) const;

  std::span<const Command> commands() const { return commands_; }
  bool is_empty() const { return commands_.empty(); }
  // At most two for each resource, so that a replay's cost does not grow with its length.
  std::span<const Access> accesses() const { return accesses_; }

 private:
  void hold(std::span<const Access> accesses);

  std::vector<Command> commands_;
  bool is_untidy_ = false;
  std::vector<Access> accesses_;
  std::deque<Stamp> stamps_;
  std::map<std::pair<std::shared_ptr<Resource>, bool>, size_t> access_index_;
};

}  // namespace kerna
