// Runs work in a process of its own, where a driver may crash or hang without taking us along.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace kerna::cli {

struct Isolated {
  std::vector<std::string> answer;
  std::string mishap;  // such as "crashed (Segmentation fault)"; empty if the work returned
};

// This forks, so the caller must have started no driver. What the work prints is kept from our own
// output, and its end is added to a mishap.
Isolated run_isolated(const std::function<std::vector<std::string>()>& work,
                      double timeout_seconds);

}  // namespace kerna::cli
