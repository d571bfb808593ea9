// Each type of node: adding one, reading it, and changing it in a graph or an instance of one.
#include <cstring>

#include "graph.hpp"
#include "memory.hpp"

namespace kerna::cudart {
namespace {

using MakeWork = std::function<Work()>;

// The structs of the older calls have the same fields as those of cudaGraphNodeParams.
template <class To, class From>
To same_fields(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

Work work_of(const cudaKernelNodeParams* kernel) {
  return kernel_work(same_fields<cudaKernelNodeParamsV2>(at(kernel)));
}
Work work_of(const cudaMemsetParams* fill) {
  return fill_work(same_fields<cudaMemsetParamsV2>(at(fill)));
}
Work work_of(const cudaMemcpy3DParms* copy) { return copy_work(at(copy)); }
Work work_of(const cudaHostNodeParams* host) { return host_work(at(host).fn, host->userData); }

Work empty_work() {
  return {cudaGraphNodeTypeEmpty, [](const Stream&) {}};
}

// For the types whose parameters can be changed.
Work work_of(const cudaGraphNodeParams& params) {
  switch (params.type) {
    case cudaGraphNodeTypeKernel: return kernel_work(params.kernel);
    case cudaGraphNodeTypeMemcpy: return copy_work(params.memcpy.copyParams);
    case cudaGraphNodeTypeMemset: return fill_work(params.memset);
    case cudaGraphNodeTypeHost: return host_work(params.host.fn, params.host.userData);
    case cudaGraphNodeTypeEmpty: return empty_work();
    case cudaGraphNodeTypeWaitEvent: return wait_work(params.eventWait.event);
    case cudaGraphNodeTypeEventRecord: return record_work(params.eventRecord.event);
    default: fail(cudaErrorNotSupported, "it does not take nodes of type ", params.type, ".");
  }
}

struct NewNode {
  std::shared_ptr<Node> add(const Work& work) const {
    at(out);
    return find_node(*out = add_node(graph, listed(dependencies, dependency_count), work));
  }

  void add_child(cudaGraph_t child) const {
    find_graph(child);
    const cudaGraph_t clone = clone_graph(child);
    add({cudaGraphNodeTypeGraph, nullptr})->children = {clone};
  }

  void* add_allocation(size_t size) const {
    return add(allocation_work(size))->work.allocation->start;
  }

  void add_condition(cudaConditionalNodeParams& condition) const {
    const unsigned most = condition.type == cudaGraphCondTypeIf      ? 2
                          : condition.type == cudaGraphCondTypeWhile ? 1
                                                                     : 1 << 16;
    if (condition.size < 1 || condition.size > most) {
      fail(cudaErrorInvalidValue, "this type of condition has from 1 to ", most, " bodies.");
    }
    Work work(cudaGraphNodeTypeConditional, nullptr);
    work.params.conditional = condition;
    work.allocation = find_allocation(reinterpret_cast<void*>(condition.handle));
    if (!work.allocation) fail(cudaErrorInvalidValue, "the condition's handle is not valid.");
    std::vector<cudaGraph_t>& bodies = add(work)->children;
    while (bodies.size() < condition.size) bodies.push_back(create_graph());
    condition.phGraph_out = bodies.data();
  }

  cudaGraphNode_t* out;
  cudaGraph_t graph;
  const cudaGraphNode_t* dependencies;
  size_t dependency_count;
};

cudaError_t add(const NewNode& node, const MakeWork& make,
                const char* name = __builtin_FUNCTION()) {
  return call([&] { node.add(make()); }, name);
}

cudaError_t set(cudaGraphNode_t node, const MakeWork& make,
                const char* name = __builtin_FUNCTION()) {
  return call([&] { replace_work(find_node(node)->work, make()); }, name);
}

cudaError_t set(cudaGraphExec_t exec, cudaGraphNode_t node, const MakeWork& make,
                const char* name = __builtin_FUNCTION()) {
  return call([&] { set_work(exec, node, make()); }, name);
}

const Node& node_of_type(cudaGraphNode_t handle, cudaGraphNodeType type) {
  const Node& node = *find_node(handle);
  if (node.work.params.type != type) fail(cudaErrorInvalidValue, "the node is another type.");
  return node;
}

template <class Out, class Params>
cudaError_t get(cudaGraphNode_t node, cudaGraphNodeType type, Params cudaGraphNodeParams::*member,
                Out* out, const char* name = __builtin_FUNCTION()) {
  return call([&] { at(out) = same_fields<Out>(node_of_type(node, type).work.params.*member); },
              name);
}

}  // namespace
}  // namespace kerna::cudart

using namespace kerna::cudart;

// Every call that adds a node starts with these.
#define NEW_NODE \
  cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies, size_t count
#define THAT_NODE \
  NewNode { node, graph, dependencies, count }

// A type of node whose work is `work`, an expression of the remaining parameters.
#define NODE_CALLS(add_name, set_name, exec_set_name, work, ...)                       \
  cudaError_t add_name(NEW_NODE, __VA_ARGS__) {                                        \
    return add(THAT_NODE, [&] { return work; });                                       \
  }                                                                                    \
  cudaError_t set_name(cudaGraphNode_t node, __VA_ARGS__) {                            \
    return set(node, [&] { return work; });                                            \
  }                                                                                    \
  cudaError_t exec_set_name(cudaGraphExec_t exec, cudaGraphNode_t node, __VA_ARGS__) { \
    return set(exec, node, [&] { return work; });                                      \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
NODE_CALLS(cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams, cudaGraphExecKernelNodeSetParams,
           work_of(params), const cudaKernelNodeParams* params)
NODE_CALLS(cudaGraphAddMemsetNode, cudaGraphMemsetNodeSetParams, cudaGraphExecMemsetNodeSetParams,
           work_of(params), const cudaMemsetParams* params)
NODE_CALLS(cudaGraphAddHostNode, cudaGraphHostNodeSetParams, cudaGraphExecHostNodeSetParams,
           work_of(params), const cudaHostNodeParams* params)
NODE_CALLS(cudaGraphAddMemcpyNode, cudaGraphMemcpyNodeSetParams, cudaGraphExecMemcpyNodeSetParams,
           work_of(params), const cudaMemcpy3DParms* params)
NODE_CALLS(cudaGraphAddMemcpyNode1D, cudaGraphMemcpyNodeSetParams1D,
           cudaGraphExecMemcpyNodeSetParams1D, copy_work(linear_copy(to, from, size, kind)),
           void* to, const void* from, size_t size, cudaMemcpyKind kind)
NODE_CALLS(cudaGraphAddMemcpyNodeToSymbol, cudaGraphMemcpyNodeSetParamsToSymbol,
           cudaGraphExecMemcpyNodeSetParamsToSymbol,
           copy_work(copy_to_symbol(symbol, from, size, offset, kind)), const void* symbol,
           const void* from, size_t size, size_t offset, cudaMemcpyKind kind)
NODE_CALLS(cudaGraphAddMemcpyNodeFromSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
           cudaGraphExecMemcpyNodeSetParamsFromSymbol,
           copy_work(copy_from_symbol(to, symbol, size, offset, kind)), void* to,
           const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind)
NODE_CALLS(cudaGraphAddEventRecordNode, cudaGraphEventRecordNodeSetEvent,
           cudaGraphExecEventRecordNodeSetEvent, record_work(event), cudaEvent_t event)
NODE_CALLS(cudaGraphAddEventWaitNode, cudaGraphEventWaitNodeSetEvent,
           cudaGraphExecEventWaitNodeSetEvent, wait_work(event), cudaEvent_t event)

cudaError_t cudaGraphAddEmptyNode(NEW_NODE) { return add(THAT_NODE, empty_work); }

cudaError_t cudaGraphAddChildGraphNode(NEW_NODE, cudaGraph_t child) {
  return call([&] { THAT_NODE.add_child(child); });
}

cudaError_t cudaGraphAddMemAllocNode(NEW_NODE, cudaMemAllocNodeParams* params) {
  return call([&] { at(params).dptr = THAT_NODE.add_allocation(at(params).bytesize); });
}

cudaError_t cudaGraphAddMemFreeNode(NEW_NODE, void* start) {
  return add(THAT_NODE, [&] { return free_work(start); });
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph,
                             const cudaGraphNode_t* dependencies, const cudaGraphEdgeData*,
                             size_t count, cudaGraphNodeParams* params) {
  return call([&] {
    switch (at(params).type) {
      case cudaGraphNodeTypeGraph: THAT_NODE.add_child(params->graph.graph); break;
      case cudaGraphNodeTypeConditional: THAT_NODE.add_condition(params->conditional); break;
      case cudaGraphNodeTypeMemFree: THAT_NODE.add(free_work(params->free.dptr)); break;
      case cudaGraphNodeTypeMemAlloc:
        params->alloc.dptr = THAT_NODE.add_allocation(params->alloc.bytesize);
        break;
      default: THAT_NODE.add(work_of(*params));
    }
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#undef NODE_CALLS
#undef THAT_NODE
#undef NEW_NODE

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* nodeParams) {
  return set(node, [&] { return work_of(at(nodeParams)); });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                       cudaGraphNodeParams* nodeParams) {
  return set(graphExec, node, [&] { return work_of(at(nodeParams)); });
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, cudaKernelNodeParams* pNodeParams) {
  return get(node, cudaGraphNodeTypeKernel, &cudaGraphNodeParams::kernel, pNodeParams);
}

cudaError_t cudaGraphMemsetNodeGetParams(cudaGraphNode_t node, cudaMemsetParams* pNodeParams) {
  return get(node, cudaGraphNodeTypeMemset, &cudaGraphNodeParams::memset, pNodeParams);
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* pNodeParams) {
  return get(node, cudaGraphNodeTypeHost, &cudaGraphNodeParams::host, pNodeParams);
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node,
                                           cudaMemAllocNodeParams* params_out) {
  return get(node, cudaGraphNodeTypeMemAlloc, &cudaGraphNodeParams::alloc, params_out);
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, cudaMemcpy3DParms* pNodeParams) {
  return call([&] {
    at(pNodeParams) = node_of_type(node, cudaGraphNodeTypeMemcpy).work.params.memcpy.copyParams;
  });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* pGraph) {
  return call([&] { at(pGraph) = node_of_type(node, cudaGraphNodeTypeGraph).children.at(0); });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* pHandle_out,
                                             cudaGraph_t graph, unsigned defaultLaunchValue,
                                             unsigned flags) {
  return call([&] {
    require_flags(flags, cudaGraphCondAssignDefault);
    Condition condition{
        allocate(Allocation::Kind::pinned, sizeof(unsigned), "a graph's condition")};
    if (flags) condition.at_launch = defaultLaunchValue;
    std::memcpy(condition.value->start, &defaultLaunchValue, sizeof(unsigned));
    at(pHandle_out) = reinterpret_cast<uintptr_t>(condition.value->start);
    find_graph(graph)->conditions.push_back(condition);
  });
}
