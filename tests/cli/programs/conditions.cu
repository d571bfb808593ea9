#include "show.cuh"

__global__ void decide(cudaGraphConditionalHandle handle, const int* value) {
  cudaGraphSetConditional(handle, *value);
}

__global__ void count_down(cudaGraphConditionalHandle handle, int* left, int* result) {
  *result += *left;
  cudaGraphSetConditional(handle, --*left > 0);
}

__global__ void store(int* result, int value) { *result = value; }

int *value, *result;
cudaStream_t stream;

template <class Enqueue>
void fill(cudaGraph_t graph, Enqueue enqueue) {
  MUST(cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
  enqueue();
  MUST(cudaStreamEndCapture(stream, &graph));
}

void try_kind(cudaGraphConditionalNodeType kind, unsigned body_count) {
  cudaGraph_t graph;
  MUST(cudaGraphCreate(&graph, 0));
  cudaGraphConditionalHandle handle;
  MUST(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNode_t first, conditional;
  size_t count = 1;
  fill(graph, [&] { decide<<<1, 1, 0, stream>>>(handle, value); });
  MUST(cudaGraphGetNodes(graph, &first, &count));
  cudaGraphNodeParams node = {cudaGraphNodeTypeConditional};
  node.conditional = {handle, kind, body_count};
  SHOW(cudaGraphAddNode(&conditional, graph, &first, nullptr, 1, &node));
  for (unsigned body = 0; body < body_count; ++body) {
    fill(node.conditional.phGraph_out[body], [&] {
      if (kind == cudaGraphCondTypeWhile)
        return count_down<<<1, 1, 0, stream>>>(handle, value, result);
      store<<<1, 1, 0, stream>>>(result, 100 + body);
    });
  }
  cudaGraphExec_t exec;
  MUST(cudaGraphInstantiate(&exec, graph));
  for (const int given : {0, 1, 2, 5}) {
    *value = given, *result = 0;
    MUST(cudaGraphLaunch(exec, stream));
    MUST(cudaStreamSynchronize(stream));
    SHOW(*result);
  }
}

int main() {
  MUST(cudaStreamCreate(&stream));
  MUST(cudaMallocHost(&value, 2 * sizeof(int)));
  result = value + 1;
  try_kind(cudaGraphCondTypeIf, 1);
  try_kind(cudaGraphCondTypeIf, 2);
  try_kind(cudaGraphCondTypeWhile, 1);
  try_kind(cudaGraphCondTypeSwitch, 3);
}
