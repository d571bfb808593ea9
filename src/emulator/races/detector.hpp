// Finds the data races of one launch, and its reads of memory that was never written.
//
// The kernel calls it before each access, and whenever threads synchronise. One work-item runs all
// the blocks, always in the same order, so the first finding is the same at every run. Two accesses
// race if the memory model does not order them, whichever came first here, and whatever the values.
#pragma once

#include <memory>

#include "backends/opencl/unwritten.hpp"
#include "emulator/races/findings.hpp"

namespace kerna::races {

// Its address is what the LaunchHeader takes. Once the kernel runs it owns this, and deletes it.
struct Detector : ptx::Hooks {
  struct Deleter {
    void operator()(Detector* detector) const;
  };
};

using OwnedDetector = std::unique_ptr<Detector, Detector::Deleter>;

OwnedDetector create_detector(Subject subject, std::vector<opencl::UnwrittenArray> unwritten);

}  // namespace kerna::races
