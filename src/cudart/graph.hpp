// A graph as a program builds it.
#pragma once

#include <span>

#include "work.hpp"

namespace kerna::cudart {

struct Node {
  cudaGraph_t graph;
  Work work;
  std::vector<cudaGraphNode_t> dependencies;
  std::vector<cudaGraph_t> children;   // its own: a child graph, or the bodies of a condition
  cudaGraphNode_t original = nullptr;  // if it is a clone
};

// A cudaGraphConditionalHandle is the address of its value, which kernels store and the host reads.
struct Condition {
  std::shared_ptr<Allocation> value;
  std::optional<unsigned> at_launch;
};

struct NodeGraph {
  std::vector<cudaGraphNode_t> nodes;
  std::vector<Condition> conditions;
};

cudaGraph_t create_graph();
cudaGraph_t clone_graph(cudaGraph_t original);
void destroy_graph(cudaGraph_t graph);
std::shared_ptr<NodeGraph> find_graph(cudaGraph_t graph);
std::shared_ptr<Node> find_node(cudaGraphNode_t node);

cudaGraphNode_t add_node(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies,
                         const Work& work);
void require_nodes_of(cudaGraph_t graph, std::span<const cudaGraphNode_t> nodes);

// Changes a node's work, in a graph that has been instantiated. Both must be of one type.
void set_work(cudaGraphExec_t exec, cudaGraphNode_t node, const Work& work);
void replace_work(Work& old, const Work& work);

inline std::span<const cudaGraphNode_t> listed(const cudaGraphNode_t* nodes, size_t count) {
  return {count == 0 ? nodes : &at(nodes), count};
}

}  // namespace kerna::cudart
