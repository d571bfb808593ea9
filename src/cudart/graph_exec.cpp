// An instance of a graph: its nodes in an order that keeps its edges, which one stream then runs.
#include <algorithm>
#include <cstring>
#include <set>

#include "events.hpp"
#include "graph.hpp"
#include "handles.hpp"
#include "memory.hpp"

namespace kerna::cudart {
namespace {

struct Plan;

struct Step {
  cudaGraphNode_t node;
  Work work;
  std::vector<size_t> follows;  // places in the plan
  std::vector<Plan> children;
  bool is_enabled = true;
};

struct Plan {
  std::vector<Step> steps;
  std::vector<Condition> conditions;
};

struct GraphExec {
  // A launch that waits keeps the plan that it began with.
  Plan& plan_to_change() {
    if (plan.use_count() > 1) plan = std::make_shared<Plan>(*plan);
    return *plan;
  }

  std::shared_ptr<Plan> plan;
  unsigned long long flags;
  std::optional<Event> last_launch;
};

auto& execs = Handles<cudaGraphExec_t, GraphExec>::make("graph's instance", cudaErrorInvalidValue);

// Of the nodes that are ready, the one that was added first goes first.
Plan make_plan(cudaGraph_t handle) {
  const auto graph = find_graph(handle);
  std::map<cudaGraphNode_t, std::vector<cudaGraphNode_t>> dependents;
  std::map<cudaGraphNode_t, size_t> unmet, places;
  std::set<cudaGraphNode_t> ready;
  for (const cudaGraphNode_t node : graph->nodes) {
    const auto& dependencies = find_node(node)->dependencies;
    for (const cudaGraphNode_t other : dependencies) dependents[other].push_back(node);
    if ((unmet[node] = dependencies.size()) == 0) ready.insert(node);
  }
  Plan plan{{}, graph->conditions};
  while (!ready.empty()) {
    const cudaGraphNode_t next = ready.extract(ready.begin()).value();
    const Node& node = *find_node(next);
    places[next] = plan.steps.size();
    Step& step = plan.steps.emplace_back(Step{next, node.work});
    for (const cudaGraphNode_t other : node.dependencies) step.follows.push_back(places[other]);
    for (const cudaGraph_t child : node.children) step.children.push_back(make_plan(child));
    for (const cudaGraphNode_t other : dependents[next]) {
      if (--unmet[other] == 0) ready.insert(other);
    }
  }
  if (plan.steps.size() != graph->nodes.size())
    fail(cudaErrorInvalidValue, "the graph has a cycle.");
  return plan;
}

void run_plan(const Plan& plan, const Stream& queue);

// The host decides, so it waits for the work before.
void run_conditional(const Step& step, const Stream& queue) {
  const auto value = [&] {
    unsigned read = 0;
    unlocked([&] { queue.synchronize(); });
    std::memcpy(&read, step.work.allocation->start, sizeof read);
    return read;
  };
  const cudaGraphConditionalNodeType type = step.work.params.conditional.type;
  if (type == cudaGraphCondTypeWhile) {
    while (value() != 0) run_plan(step.children[0], queue);
    return;
  }
  const unsigned body = type == cudaGraphCondTypeIf ? value() == 0 : value();
  if (body < step.children.size()) run_plan(step.children[body], queue);
}

void run_plan(const Plan& plan, const Stream& queue) {
  for (const Step& step : plan.steps) {
    if (!step.is_enabled) continue;
    if (step.work.enqueue) {
      step.work.enqueue(queue);
    } else if (step.work.params.type == cudaGraphNodeTypeConditional) {
      run_conditional(step, queue);
    } else {
      run_plan(step.children[0], queue);
    }
  }
  // Kernels hold only the addresses of the graph's memory, which may go back to the pool now.
  for (const Step& step : plan.steps) {
    if (step.work.allocation) step.work.allocation->bytes.use_on(queue);
  }
}

void reset_conditions(const Plan& plan, const Stream& queue) {
  for (const auto& [value, at_launch] : plan.conditions) {
    if (at_launch) value->bytes.reinterpret<unsigned>().fill(*at_launch, queue);
  }
  for (const Step& step : plan.steps) {
    for (const Plan& child : step.children) reset_conditions(child, queue);
  }
}

void launch_graph(GraphExec& exec, const Stream& queue) {
  const std::shared_ptr<const Plan> plan = exec.plan;
  for (const Step& step : plan->steps) {
    if (step.work.params.type == cudaGraphNodeTypeMemAlloc && is_live(*step.work.allocation) &&
        !(exec.flags & cudaGraphInstantiateFlagAutoFreeOnLaunch)) {
      fail(cudaErrorInvalidValue, "its last launch left ", step.work.allocation->describe(),
           ", which must be freed first.");
    }
  }
  // An instance never runs beside itself, whatever the streams.
  if (exec.last_launch) queue.wait(*exec.last_launch);
  reset_conditions(*plan, queue);
  run_plan(*plan, queue);
  exec.last_launch = queue.record_event();
}

cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags) {
  require_flags(flags, cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUpload |
                           cudaGraphInstantiateFlagUseNodePriority);
  return execs.add(
      std::make_shared<GraphExec>(GraphExec{std::make_shared<Plan>(make_plan(graph)), flags}));
}

Step& step_of(cudaGraphExec_t exec, cudaGraphNode_t node) {
  std::vector<Step>& steps = execs[exec]->plan_to_change().steps;
  const auto found = std::ranges::find(steps, node, &Step::node);
  if (found == steps.end()) fail(cudaErrorInvalidValue, "the node is not part of that instance.");
  return *found;
}

// The new plan takes over the names of the old one's nodes, and which of them are enabled.
cudaGraphExecUpdateResultInfo adopt(Plan& plan, const Plan& old) {
  if (plan.steps.size() != old.steps.size()) return {cudaGraphExecUpdateErrorTopologyChanged};
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    Step& step = plan.steps[i];
    const Step& before = old.steps[i];
    if (step.follows != before.follows) return {cudaGraphExecUpdateErrorTopologyChanged, step.node};
    if (step.work.params.type != before.work.params.type) {
      return {cudaGraphExecUpdateErrorNodeTypeChanged, step.node};
    }
    step.node = before.node;
    step.is_enabled = before.is_enabled;
  }
  return {cudaGraphExecUpdateSuccess};
}

}  // namespace

void set_work(cudaGraphExec_t exec, cudaGraphNode_t node, const Work& work) {
  replace_work(step_of(exec, node).work, work);
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
  return call([&] { at(pGraphExec) = instantiate(graph, flags); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
  return call([&] { at(pGraphExec) = instantiate(graph, flags); });
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* instantiateParams) {
  return call([&] {
    cudaGraphInstantiateParams& params = at(instantiateParams);
    params.errNode_out = nullptr;
    params.result_out = cudaGraphInstantiateError;
    at(pGraphExec) = instantiate(graph, params.flags);
    params.result_out = cudaGraphInstantiateSuccess;
  });
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t graphExec, unsigned long long* flags) {
  return call([&] { at(flags) = execs[graphExec]->flags; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return call([&] { execs.take(graphExec); });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return call([&] {
    execs[graphExec];
    find_stream(stream);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return call([&] {
    submit(stream, {cudaGraphNodeTypeGraph, [exec = execs[graphExec]](const kerna::Stream& queue) {
                      launch_graph(*exec, queue);
                    }});
  });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo* resultInfo) {
  return call([&] {
    const auto exec = execs[hGraphExec];
    Plan plan = make_plan(hGraph);
    at(resultInfo) = adopt(plan, *exec->plan);
    // Programs try this, and then instantiate again.
    if (resultInfo->result != cudaGraphExecUpdateSuccess) fail(cudaErrorGraphExecUpdateFailure);
    exec->plan = std::make_shared<Plan>(std::move(plan));
  });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                    unsigned isEnabled) {
  return call([&] { step_of(hGraphExec, hNode).is_enabled = isEnabled != 0; });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t hGraphExec, cudaGraphNode_t hNode,
                                    unsigned* isEnabled) {
  return call([&] { at(isEnabled) = step_of(hGraphExec, hNode).is_enabled; });
}
