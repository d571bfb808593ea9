// The brightness of each pixel of an RGB picture, in a launch of at least width x height threads.
extern "C" __global__ void greyscale(const unsigned char* rgb, unsigned char* grey, int width,
                                     int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;

  const long pixel = long{y} * width + x;
  const unsigned char* colour = rgb + 3 * pixel;
  grey[pixel] = 0.21f * colour[0] + 0.72f * colour[1] + 0.07f * colour[2] + 0.5f;
}
