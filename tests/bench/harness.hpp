// Times contenders in turn, and prints the JSON lines that run.py reads.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <kerna/kerna.hpp>
#include <string>
#include <vector>

namespace bench {

constexpr uint64_t kKiB = 1024, kMiB = 1024 * kKiB, kGiB = 1024 * kMiB;

struct Contender {
  std::string name;
  std::function<double()> sample;  // Does the work, and returns the seconds for one unit of it.
};

// Bounds Kerna's median time over the peer's. An aim is reported, but not counted.
struct Target {
  std::string peer;
  double at_most;
  bool is_aim = false;
};

struct Comparison {
  std::vector<Contender> contenders;  // Kerna's is named "kerna".
  std::vector<Target> targets;
  uint64_t bytes = 0;
  std::string note;
  double budget_seconds = 1;  // Rounds go on for this long, and there are at least five.
};

// Thrown by work that cannot be measured here.
struct Skipped {
  std::string reason;
};

class Suite {
 public:
  // The arguments are substrings of the names of the work to run; none means all.
  Suite(int argc, char** argv) : filters_(argv + 1, argv + argc) {}

  // Calls `body` if the work is selected. If it throws, that is reported and other work goes on.
  void run(const std::string& work, const std::function<void()>& body);

  // Warms up the contenders, then times them in rounds whose order rotates.
  void compare(const Comparison& comparison) const;

  // Reports an amount of memory that has a limit.
  void report_bytes(uint64_t used, uint64_t at_most) const;

  int exit_status() const { return has_failed_ ? 1 : 0; }

 private:
  void print(const std::string& fields) const;

  std::vector<std::string> filters_;
  std::string work_;
  bool has_failed_ = false;
};

// The seconds that one of `repeats` calls takes.
template <class Work>
double seconds_for(Work&& work, int repeats = 1) {
  const auto start = std::chrono::steady_clock::now();
  for (int repeat = 0; repeat < repeats; ++repeat) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

bool is_cuda(const kerna::Context& context);

// Fails the work unless a contender's result is right.
void require(bool is_right, const std::string& contender);

std::vector<float> random_floats(size_t count);

// `bytes` is a multiple of 4.
void fill_random(void* memory, size_t bytes);

}  // namespace bench
