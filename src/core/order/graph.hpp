// A recording, ready to replay with one call.
#pragma once

#include <memory>

#include "core/context.hpp"

namespace kerna {

class Graph {
 public:
  // Ends the stream's recording.
  Graph(std::shared_ptr<Context> context, Stream& stream);

  void launch(Stream* stream) const;

 private:
  const std::shared_ptr<Context> context_;
  const std::shared_ptr<const Recording> recording_;
  std::unique_ptr<backend::Graph> native_;  // where the driver has graphs
};

}  // namespace kerna
