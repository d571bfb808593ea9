// Driver graphs. A user's is captured on a private stream once core's recording is complete, so the
// user's stream is never in capture mode, and no mistake can leave it there. A chain is built node
// by node: it is made unasked, and while any stream captures, another library's wait for the whole
// device fails.
#include <mutex>

#include "backends/cuda/objects.hpp"
#include "support/error.hpp"

namespace kerna::cuda {
namespace {

using OwnedGraph = Owned<GraphHandle, &Driver::cuGraphDestroy>;

// A launch as a node. The driver copies the arguments.
class NodeParameters {
 public:
  explicit NodeParameters(const backend::Launch& launch) {
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      values_[i] = const_cast<void*>(launch.arguments[i].data());
    }
    for (size_t axis = 0; axis < 3; ++axis) {
      node_.grid[axis] = static_cast<unsigned>(launch.geometry.grid[axis]);
      node_.block[axis] = static_cast<unsigned>(launch.geometry.block[axis]);
    }
    node_.function = static_cast<const Kernel*>(launch.kernel)->handle();
    node_.shared_bytes = static_cast<unsigned>(launch.geometry.shared_bytes);
    node_.arguments = values_.data();
  }

  const KernelNode* get() const { return &node_; }

 private:
  std::array<void*, KERNA_MAX_ARGS> values_;
  KernelNode node_{};
};

class Graph : public backend::Graph {
 public:
  // `build` makes the graph, and returns the last node of each step, if it can tell.
  template <class Build>
  Graph(ContextHandle context, const Build& build) : source_(context), executable_(context) {
    const Current current(context);
    nodes_ = build(source_);
    check(cu.cuGraphInstantiateWithFlags(executable_.out(), source_.get(), 0), "build the graph");
  }

  void launch(backend::Queue& queue) override {
    const std::lock_guard lock(mutex_);
    const Current current(executable_.context());
    check(cu.cuGraphLaunch(executable_.get(), static_cast<StreamHandle>(queue.native())),
          "launch the graph");
  }

  bool can_update() const override { return !nodes_.empty() && cu.cuGraphExecKernelNodeSetParams; }

  void update(size_t first, std::span<const backend::Launch> launches) override {
    const std::lock_guard lock(mutex_);
    const Current current(executable_.context());
    for (const backend::Launch& launch : launches) {
      check(cu.cuGraphExecKernelNodeSetParams(executable_.get(), nodes_[first++],
                                              NodeParameters(launch).get()),
            "update the graph");
    }
  }

 private:
  OwnedGraph source_;  // The nodes are named through it.
  Owned<GraphExecHandle, &Driver::cuGraphExecDestroy> executable_;
  std::vector<NodeHandle> nodes_;
  std::mutex mutex_;  // Graph objects are not thread-safe.
};

struct CaptureInfo {
  explicit CaptureInfo(StreamHandle stream) {
    int status = 0;
    const Edge* edges = nullptr;
    check(cu.cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, &ends, &edges, &end_count),
          "capture the graph");
  }

  GraphHandle graph = nullptr;  // null once the capture has been spoilt
  const NodeHandle* ends = nullptr;
  size_t end_count = 0;
};

}  // namespace

std::unique_ptr<backend::Graph> capture(Gpu& gpu, size_t step_count,
                                        const backend::StepGiver& give) {
  if (!cu.cuGraphInstantiateWithFlags) return nullptr;
  return std::make_unique<Graph>(gpu.context, [&](OwnedGraph& graph) {
    const std::unique_ptr<backend::Queue> queue = create_queue(gpu, CU_STREAM_NON_BLOCKING);
    const auto stream = static_cast<StreamHandle>(queue->native());
    std::vector<NodeHandle> nodes;
    check(cu.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "capture the graph");
    try {
      for (size_t step = 0; step < step_count; ++step) {
        give(*queue, step);
        if (!cu.cuStreamGetCaptureInfo) continue;
        const CaptureInfo info(stream);
        nodes.push_back(info.end_count == 1 ? info.ends[0] : nullptr);
      }
    } catch (...) {
      cu.cuStreamEndCapture(stream, graph.out());
      throw;
    }
    check(cu.cuStreamEndCapture(stream, graph.out()), "capture the graph");
    return nodes;
  });
}

bool has_chains() {
  return cu.cuGraphInstantiateWithFlags && cu.cuGraphAddKernelNode && cu.cuGraphAddDependencies &&
         cu.cuGraphExecKernelNodeSetParams;
}

std::unique_ptr<backend::Graph> make_chain(Gpu& gpu, std::span<const backend::Launch> launches,
                                           uint64_t early_starts) {
  constexpr const char* doing = "gather launches";
  constexpr Edge early{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                       .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  return std::make_unique<Graph>(gpu.context, [&](OwnedGraph& graph) {
    check(cu.cuGraphCreate(graph.out(), 0), doing);
    std::vector<NodeHandle> nodes(launches.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      check(cu.cuGraphAddKernelNode(&nodes[i], graph.get(), nullptr, 0,
                                    NodeParameters(launches[i]).get()),
            doing);
      if (i == 0) continue;
      const Edge* edge = (early_starts >> i & 1) != 0 ? &early : nullptr;
      check(cu.cuGraphAddDependencies(graph.get(), &nodes[i - 1], &nodes[i], edge, 1), doing);
    }
    return nodes;
  });
}

void keep_for_capture(StreamHandle stream, const std::function<void()>& release) {
  if (!cu.cuStreamGetCaptureInfo || !cu.cuUserObjectCreate || !cu.cuUserObjectRelease ||
      !cu.cuGraphRetainUserObject) {
    fail(KERNA_ERROR_UNSUPPORTED,
         "cannot join another library's graph: that takes a driver for CUDA 12.3.");
  }
  const GraphHandle graph = CaptureInfo(stream).graph;
  if (!graph) {
    fail(KERNA_ERROR_STATE, "cannot join another library's graph: its capture has failed.");
  }

  using Release = std::function<void()>;
  const auto call_and_delete = [](void* kept) {
    (*std::unique_ptr<Release>(static_cast<Release*>(kept)))();
  };
  constexpr const char* doing = "join another library's graph";
  auto kept = std::make_unique<Release>(release);
  UserObjectHandle object = nullptr;
  check(cu.cuUserObjectCreate(&object, kept.get(), call_and_delete, 1,
                              CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        doing);
  std::ignore = kept.release();
  const Outcome retained = cu.cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (retained != 0) cu.cuUserObjectRelease(object, 1);
  check(retained, doing);
}

}  // namespace kerna::cuda
