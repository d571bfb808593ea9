// The brightness of each pixel of an RGB picture, in a launch of at least width x height threads.
__kernel void greyscale(__global const uchar* rgb, __global uchar* grey, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;

  const long pixel = (long)y * width + x;
  __global const uchar* colour = rgb + 3 * pixel;
  grey[pixel] = 0.21f * colour[0] + 0.72f * colour[1] + 0.07f * colour[2] + 0.5f;
}
