// Driver graphs. They are captured on a private stream once core's recording is complete, so a
// user's stream is never in capture mode, and no mistake can leave it there.
#include <mutex>

#include "backends/cuda/objects.hpp"

namespace kerna::cuda {
namespace {

class Graph : public backend::Graph {
 public:
  Graph(ContextHandle context, GraphHandle graph) : owned_(context) {
    check(cu.cuGraphInstantiateWithFlags(owned_.out(), graph, 0), "build the graph");
  }

  void launch(backend::Queue& queue) override {
    const std::lock_guard lock(mutex_);  // Graph objects are not thread-safe.
    const Current current(owned_.context());
    check(cu.cuGraphLaunch(owned_.get(), static_cast<StreamHandle>(queue.native())),
          "launch the graph");
  }

 private:
  Owned<GraphExecHandle, &Driver::cuGraphExecDestroy> owned_;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<backend::Graph> capture(Gpu& gpu,
                                        const std::function<void(backend::Queue&)>& enqueue) {
  if (!cu.cuGraphInstantiateWithFlags) return nullptr;
  const Current current(gpu.context);
  const std::unique_ptr<backend::Queue> queue = create_queue(gpu, CU_STREAM_NON_BLOCKING);
  const auto stream = static_cast<StreamHandle>(queue->native());
  Owned<GraphHandle, &Driver::cuGraphDestroy> graph(gpu.context);
  check(cu.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "capture the graph");
  try {
    enqueue(*queue);
  } catch (...) {
    cu.cuStreamEndCapture(stream, graph.out());
    throw;
  }
  check(cu.cuStreamEndCapture(stream, graph.out()), "capture the graph");
  return std::make_unique<Graph>(gpu.context, graph.get());
}

}  // namespace kerna::cuda
