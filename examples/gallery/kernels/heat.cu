// One step of heat spreading over a plate, in a launch of at least width x height threads.
// A cell whose source is 0 or more is held at that temperature. The texture clamps its
// coordinates, which insulates the plate's edges.
extern "C" __global__ void heat_step(cudaTextureObject_t plate, const float* sources, float* next,
                                     int width, int height, float rate) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) return;

  const float x = column + 0.5f, y = row + 0.5f;
  const float here = tex2D<float>(plate, x, y);
  const float around = tex2D<float>(plate, x - 1, y) + tex2D<float>(plate, x + 1, y) +
                       tex2D<float>(plate, x, y - 1) + tex2D<float>(plate, x, y + 1);
  const long cell = long{row} * width + column;
  next[cell] = sources[cell] >= 0 ? sources[cell] : here + rate * (around - 4 * here);
}
