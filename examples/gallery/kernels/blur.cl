// Sets each pixel of an RGB picture to the mean of the box around it, as far as the box lies in the
// picture. The launch has at least width x height threads, by exactly 3 for the channels.
__kernel void box_blur(__global const uchar* sharp, __global uchar* blurred, int width, int height,
                       int radius) {
  const int x = get_global_id(0), y = get_global_id(1), channel = get_global_id(2);
  if (x >= width || y >= height) return;

  int sum = 0, count = 0;
  for (long row = max(y - radius, 0); row <= min(y + radius, height - 1); ++row) {
    for (int column = max(x - radius, 0); column <= min(x + radius, width - 1); ++column) {
      sum += sharp[3 * (row * width + column) + channel];
      ++count;
    }
  }
  blurred[3 * ((long)y * width + x) + channel] = (sum + count / 2) / count;
}
