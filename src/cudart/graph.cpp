// A graph's nodes and edges. Every edge is taken as a full dependency, which keeps any weaker one.
#include "graph.hpp"

#include <algorithm>

#include "handles.hpp"

namespace kerna::cudart {
namespace {

auto& graphs = Handles<cudaGraph_t, NodeGraph>::make("graph", cudaErrorInvalidValue);
auto& graph_nodes = Handles<cudaGraphNode_t, Node>::make("node", cudaErrorInvalidValue);

using Nodes = std::vector<cudaGraphNode_t>;

// With no room for them, only counts them.
void give_nodes(const Nodes& nodes, cudaGraphNode_t* out, cudaGraphEdgeData* edges, size_t* count) {
  const size_t room = at(count);
  *count = out ? std::min(room, nodes.size()) : nodes.size();
  if (!out) return;
  std::fill_n(out, room, nullptr);
  std::copy_n(nodes.begin(), *count, out);
  if (edges) std::fill_n(edges, room, cudaGraphEdgeData{});
}

template <class Test>
Nodes nodes_where(cudaGraph_t graph, Test test) {
  Nodes found = graphs[graph]->nodes;
  std::erase_if(found, [&](cudaGraphNode_t node) { return !test(*graph_nodes[node]); });
  return found;
}

bool depends_on(const Node& node, cudaGraphNode_t other) {
  return std::ranges::count(node.dependencies, other) != 0;
}

void drop_node(cudaGraphNode_t node) {
  const auto dropped = graph_nodes.take(node);
  for (const cudaGraph_t child : dropped->children) destroy_graph(child);
}

void change_edges(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                  size_t count, bool adds) {
  require_nodes_of(graph, listed(from, count));
  require_nodes_of(graph, listed(to, count));
  for (size_t i = 0; i < count; ++i) {
    if (depends_on(*graph_nodes[to[i]], from[i]) == adds || from[i] == to[i]) {
      fail(cudaErrorInvalidValue, "edge ", i, adds ? " is a loop, or exists." : " does not exist.");
    }
  }
  for (size_t i = 0; i < count; ++i) {
    Nodes& dependencies = graph_nodes[to[i]]->dependencies;
    adds ? dependencies.push_back(from[i]) : void(std::erase(dependencies, from[i]));
  }
}

}  // namespace

cudaGraph_t create_graph() { return graphs.add(std::make_shared<NodeGraph>()); }

cudaGraph_t clone_graph(cudaGraph_t original) {
  const auto source = graphs[original];
  const cudaGraph_t clone = create_graph();
  graphs[clone]->conditions = source->conditions;
  std::map<cudaGraphNode_t, cudaGraphNode_t> twins;
  for (const cudaGraphNode_t node : source->nodes) {
    twins[node] = add_node(clone, {}, graph_nodes[node]->work);
  }
  for (const auto& [node, twin] : twins) {
    Node& copy = *graph_nodes[twin];
    copy.original = node;
    for (const cudaGraphNode_t other : graph_nodes[node]->dependencies) {
      copy.dependencies.push_back(twins[other]);
    }
    for (const cudaGraph_t child : graph_nodes[node]->children) {
      copy.children.push_back(clone_graph(child));
    }
  }
  return clone;
}

void destroy_graph(cudaGraph_t graph) {
  std::ranges::for_each(graphs.take(graph)->nodes, drop_node);
}

std::shared_ptr<NodeGraph> find_graph(cudaGraph_t graph) { return graphs[graph]; }
std::shared_ptr<Node> find_node(cudaGraphNode_t node) { return graph_nodes[node]; }

cudaGraphNode_t add_node(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies,
                         const Work& work) {
  require_nodes_of(graph, dependencies);
  return graphs[graph]->nodes.emplace_back(graph_nodes.add(
      std::make_shared<Node>(Node{graph, work, {dependencies.begin(), dependencies.end()}})));
}

void require_nodes_of(cudaGraph_t graph, std::span<const cudaGraphNode_t> nodes) {
  graphs[graph];
  for (const cudaGraphNode_t node : nodes) {
    if (graph_nodes[node]->graph != graph)
      fail(cudaErrorInvalidValue, "a node is another graph's.");
  }
}

void replace_work(Work& old, const Work& work) {
  if (old.params.type != work.params.type) fail(cudaErrorInvalidValue, "the node is another type.");
  old = work;
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaGraphCreate(cudaGraph_t* pGraph, unsigned flags) {
  return call([&] {
    require_flags(flags, 0);
    at(pGraph) = create_graph();
  });
}

cudaError_t cudaGraphClone(cudaGraph_t* pGraphClone, cudaGraph_t originalGraph) {
  return call([&] { at(pGraphClone) = clone_graph(originalGraph); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call([&] { destroy_graph(graph); });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return call([&] {
    Nodes& all = graphs[graph_nodes[node]->graph]->nodes;
    for (const cudaGraphNode_t other : all) std::erase(graph_nodes[other]->dependencies, node);
    std::erase(all, node);
    drop_node(node);
  });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* pNode, cudaGraphNode_t originalNode,
                                     cudaGraph_t clonedGraph) {
  return call([&] {
    const Nodes found =
        nodes_where(clonedGraph, [&](const Node& node) { return node.original == originalNode; });
    if (!originalNode || found.empty())
      fail(cudaErrorInvalidValue, "it has no clone of that node.");
    at(pNode) = found[0];
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* pType) {
  return call([&] { at(pType) = graph_nodes[node]->work.params.type; });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* numNodes) {
  return call([&] { give_nodes(graphs[graph]->nodes, nodes, nullptr, numNodes); });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* pRootNodes,
                                  size_t* pNumRootNodes) {
  return call([&] {
    const auto is_root = [](const Node& node) { return node.dependencies.empty(); };
    give_nodes(nodes_where(graph, is_root), pRootNodes, nullptr, pNumRootNodes);
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              cudaGraphEdgeData* edgeData, size_t* numEdges) {
  return call([&] {
    Nodes sources, targets;
    for (const cudaGraphNode_t node : graphs[graph]->nodes) {
      std::ranges::copy(graph_nodes[node]->dependencies, std::back_inserter(sources));
      targets.resize(sources.size(), node);
    }
    size_t room = at(numEdges);
    give_nodes(sources, from, edgeData, &room);
    give_nodes(targets, to, nullptr, numEdges);
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* pDependencies,
                                         cudaGraphEdgeData* edgeData, size_t* pNumDependencies) {
  return call([&] {
    give_nodes(graph_nodes[node]->dependencies, pDependencies, edgeData, pNumDependencies);
  });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* pDependentNodes,
                                           cudaGraphEdgeData* edgeData,
                                           size_t* pNumDependentNodes) {
  return call([&] {
    const auto follows = [&](const Node& other) { return depends_on(other, node); };
    give_nodes(nodes_where(graph_nodes[node]->graph, follows), pDependentNodes, edgeData,
               pNumDependentNodes);
  });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData*,
                                     size_t numDependencies) {
  return call([&] { change_edges(graph, from, to, numDependencies, true); });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, const cudaGraphEdgeData*,
                                        size_t numDependencies) {
  return call([&] { change_edges(graph, from, to, numDependencies, false); });
}
