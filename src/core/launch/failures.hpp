// Failures that kernels report themselves, such as a failed assertion.
//
// A GPU's own way to stop a kernel ends all its work in the process, and OpenCL has no way at all.
// So a kernel that can fail gets a kerna_report in pinned memory, which the first thread to fail
// fills in. Each wait then looks at the reports, and makes no driver call to do so.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/backend.hpp"

namespace kerna {

struct Failure {
  std::string message;  // with the fields that kerna_function_with_failures() lists
  int32_t code;
};

struct FailureReport {
  backend::Argument argument() const;

  std::unique_ptr<backend::Memory> memory;
  std::vector<Failure> failures;
};

// Those of one device.
class FailureReports {
 public:
  // Hold the result for as long as a kernel may write to it.
  std::shared_ptr<const FailureReport> add(backend::Context& native, std::vector<Failure> failures);

  // Fails with all that kernels have reported since the last call.
  void deliver();

 private:
  std::atomic<bool> is_empty_ = true;
  std::mutex mutex_;
  // These are reused and never freed, since freeing pinned memory waits for the whole device.
  std::vector<std::shared_ptr<FailureReport>> reports_;
};

}  // namespace kerna
