// Calls that cannot all be inlined away.

__device__ int subtree_sum(const int* heap, int size, int node) {
  if (node >= size) return 0;
  return heap[node] + subtree_sum(heap, size, 2 * node + 1) - subtree_sum(heap, size, 2 * node + 2);
}

__global__ void recursion(const int* heap, int* sums, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sums[i] = subtree_sum(heap, n, i);
}

__device__ float halve(float x) { return x / 2; }
__device__ float square(float x) { return x * x; }
__device__ float negate(float x) { return -x; }
__device__ float (*operations[3])(float) = {halve, square, negate};

__global__ void function_table(const int* choices, float* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = operations[choices[i]](values[i]);
}

struct Shape {
  __device__ virtual float area() const = 0;
  __device__ virtual ~Shape() {}
  float size;
};

struct Square : Shape {
  __device__ float area() const override { return size * size; }
};

struct Triangle : Shape {
  __device__ float area() const override { return size * size / 2; }
};

// Each of these may call any other, for all that a compiler knows.
template <int factor>
struct Scaled : Shape {
  __device__ explicit Scaled(const Shape* inner) : inner(inner) {}
  __device__ ~Scaled() override {
    if (factor > 2) delete inner;
  }
  __device__ float area() const override { return factor * inner->area(); }
  const Shape* inner;
};

template <int factor>
__device__ const Shape* scaled(const Shape* shape, int times) {
  if constexpr (factor < 10) {
    if (times > 0) return scaled<factor + 1>(new Scaled<factor>(shape), times - 1);
  }
  return shape;
}

__device__ __noinline__ float area_of(const Shape& shape) { return shape.area(); }

__global__ void virtual_functions(const int* choices, float* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Square square;
  Triangle triangle;
  square.size = triangle.size = values[i];
  const Shape* shape =
      scaled<2>(choices[i] % 2 ? static_cast<Shape*>(&square) : &triangle, choices[i]);
  values[i] = area_of(*shape);
  if (choices[i] > 0) delete shape;
}
