#include "show.cuh"

__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }
__global__ void add(int* sum, const int* a, const int* b) { *sum = *a + *b; }

__device__ int symbol;
cudaStream_t stream, side;
int *cells, *pinned;

size_t count_nodes(cudaGraph_t graph) {
  size_t nodes = 0, roots = 0, edges = 0;
  MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
  MUST(cudaGraphGetRootNodes(graph, nullptr, &roots));
  MUST(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
  return nodes * 10000 + roots * 100 + edges;
}

int status_of(cudaStream_t which) {
  cudaStreamCaptureStatus status;
  MUST(cudaStreamIsCapturing(which, &status));
  return status;
}

int run(cudaGraphExec_t exec) {
  MUST(cudaGraphLaunch(exec, stream));
  MUST(cudaStreamSynchronize(stream));
  return *pinned;
}

cudaGraph_t capture_diamond(int digit) {
  cudaEvent_t event;
  MUST(cudaEventCreate(&event));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  MUST(cudaMemsetAsync(cells, 0, 3 * sizeof(int), stream));
  MUST(cudaEventRecord(event, stream));
  MUST(cudaStreamWaitEvent(side, event));
  SHOW(status_of(side));
  append<<<1, 1, 0, stream>>>(cells, digit);
  append<<<1, 1, 0, side>>>(cells + 1, 100);
  MUST(cudaEventRecord(event, side));
  MUST(cudaStreamWaitEvent(stream, event));
  add<<<1, 1, 0, stream>>>(cells + 2, cells, cells + 1);
  MUST(cudaMemcpyAsync(pinned, cells + 2, sizeof(int), cudaMemcpyDeviceToHost, stream));
  MUST(cudaLaunchHostFunc(
      stream, [](void*) { *pinned += 1000; }, nullptr));
  cudaGraph_t graph;
  MUST(cudaStreamEndCapture(stream, &graph));
  SHOW(status_of(side));
  return graph;
}

void capture() {
  *pinned = -1;
  cudaGraph_t graph = capture_diamond(1), empty;
  SHOW(count_nodes(graph));
  SHOW(*pinned);
  cudaGraphExec_t exec;
  SHOW(cudaGraphInstantiate(&exec, graph));
  SHOW(cudaGraphDestroy(graph));
  SHOW(cudaGraphUpload(exec, stream));
  SHOW(run(exec));
  cudaGraphExecUpdateResultInfo info;
  SHOW(cudaGraphExecUpdate(exec, capture_diamond(2), &info));
  SHOW(run(exec));
  MUST(cudaGraphCreate(&empty, 0));
  SHOW(cudaGraphExecUpdate(exec, empty, &info));
  SHOW(info.result);
  SHOW(run(exec));
  SHOW(cudaGraphExecDestroy(exec));
}

template <class Mistake>
void spoil_capture(Mistake mistake) {
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, stream>>>(cells, 1);
  mistake();
  SHOW(status_of(stream));
  SHOW(cudaMemsetAsync(cells, 0, 4, stream));
  cudaGraph_t graph;
  SHOW(cudaStreamEndCapture(stream, &graph));
  SHOW(status_of(stream));
}

void misuse_capture() {
  cudaGraph_t graph;
  cudaEvent_t event;
  MUST(cudaEventCreate(&event));
  void* memory;
  SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
  SHOW(cudaStreamEndCapture(stream, &graph));
  spoil_capture([] { SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)); });
  spoil_capture([] { SHOW(cudaStreamSynchronize(stream)); });
  spoil_capture([] { SHOW(cudaDeviceSynchronize()); });
  spoil_capture([&] { SHOW(cudaMalloc(&memory, 4)); });
  spoil_capture([] { SHOW(cudaMemcpy(pinned, cells, 4, cudaMemcpyDeviceToHost)); });
  spoil_capture([&] {
    MUST(cudaEventRecord(event, stream));
    SHOW(cudaEventSynchronize(event));
  });
  spoil_capture([&] {
    MUST(cudaEventRecord(event, stream));
    MUST(cudaStreamWaitEvent(side, event));
    append<<<1, 1, 0, side>>>(cells, 1);
  });
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  SHOW(cudaMalloc(&memory, 4));
  SHOW(cudaStreamEndCapture(stream, &graph));
}

void build() {
  cudaGraph_t graph, clone, parent;
  MUST(cudaGraphCreate(&graph, 0));
  cudaGraphNode_t copy, second, first, fill, host, node;
  int digit = 2;
  void* arguments[] = {&cells, &digit};
  cudaKernelNodeParams kernel = {(void*)append, 1, 1, 0, arguments, nullptr};
  // In the reverse of their order.
  SHOW(cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, pinned, cells, 4, cudaMemcpyDefault));
  SHOW(cudaGraphAddKernelNode(&second, graph, nullptr, 0, &kernel));
  digit = 1;
  SHOW(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
  const cudaMemsetParams seven = {cells, 0, 7, 4, 1, 1};
  SHOW(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &seven));
  const cudaGraphNode_t from[] = {fill, first, second}, to[] = {first, second, copy};
  SHOW(cudaGraphAddDependencies(graph, from, to, nullptr, 3));
  SHOW(cudaGraphAddDependencies(graph, from, to, nullptr, 1));
  const cudaHostNodeParams negate = {[](void*) { *pinned = -*pinned; }, nullptr};
  SHOW(cudaGraphAddHostNode(&host, graph, &copy, 1, &negate));
  SHOW(count_nodes(graph));
  cudaGraphExec_t exec, other;
  MUST(cudaGraphInstantiate(&exec, graph));
  SHOW(run(exec));

  digit = 5;
  SHOW(cudaGraphExecKernelNodeSetParams(exec, second, &kernel));
  SHOW(cudaGraphExecKernelNodeSetParams(exec, fill, &kernel));
  SHOW(run(exec));
  SHOW(cudaGraphNodeSetEnabled(exec, first, 0));
  SHOW(run(exec));
  cudaKernelNodeParams read = {};
  SHOW(cudaGraphKernelNodeGetParams(second, &read));
  SHOW(read.func == (void*)append && *(int*)read.kernelParams[1] == 2);

  SHOW(cudaGraphClone(&clone, graph));
  SHOW(cudaGraphNodeFindInClone(&node, first, clone));
  SHOW(cudaGraphKernelNodeSetParams(node, &kernel));
  SHOW(cudaGraphNodeFindInClone(&node, host, clone));
  cudaGraphNodeType type;
  SHOW(cudaGraphNodeGetType(node, &type));
  SHOW(type);
  SHOW(cudaGraphDestroyNode(node));
  MUST(cudaGraphCreate(&parent, 0));
  SHOW(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, clone));
  SHOW(cudaGraphAddEmptyNode(&node, parent, &node, 1));
  SHOW(cudaGraphAddMemcpyNodeToSymbol(&node, parent, &node, 1, symbol, cells, 4, 0,
                                      cudaMemcpyDefault));
  cudaEvent_t event;
  MUST(cudaEventCreate(&event));
  SHOW(cudaGraphAddEventRecordNode(&node, parent, &node, 1, event));
  SHOW(cudaGraphAddEmptyNode(&node, parent, &first, 1));
  MUST(cudaGraphInstantiate(&other, parent));
  MUST(cudaGraphLaunch(other, stream));
  SHOW(cudaEventSynchronize(event));
  SHOW(*pinned);
  MUST(cudaMemcpyFromSymbol(&digit, symbol, 4));
  SHOW(digit);

  SHOW(cudaGraphAddDependencies(graph, &copy, &fill, nullptr, 1));
  SHOW(cudaGraphInstantiate(&other, graph));
  SHOW(cudaGraphRemoveDependencies(graph, &copy, &fill, nullptr, 1));
  SHOW(cudaGraphInstantiate(&other, graph));
}

void allocate() {
  int *scratch, *kept;
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  SHOW(cudaMallocAsync(&scratch, 4, stream));
  SHOW(cudaMallocAsync(&kept, 4, stream));
  MUST(cudaMemsetAsync(scratch, 1, 4, stream));
  add<<<1, 1, 0, stream>>>(kept, scratch, scratch);
  SHOW(cudaFreeAsync(scratch, stream));
  cudaGraph_t graph;
  MUST(cudaStreamEndCapture(stream, &graph));
  SHOW(count_nodes(graph));
  cudaGraphExec_t exec;
  MUST(cudaGraphInstantiate(&exec, graph));
  for (int round = 0; round < 2; ++round) {
    run(exec);
    SHOW(to_host(kept, 1)[0]);
    SHOW(cudaGraphLaunch(exec, stream));
    SHOW(cudaFree(kept));
  }
  size_t bytes = 0;
  SHOW(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrReservedMemCurrent, &bytes));
  SHOW(bytes > 0);
  SHOW(cudaDeviceGraphMemTrim(0));
}

int main() {
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  MUST(cudaMalloc(&cells, 3 * sizeof(int)));
  MUST(cudaMallocHost(&pinned, sizeof(int)));
  capture();
  misuse_capture();
  build();
  allocate();
}
