typedef struct {
  int slope, offset;
} Line;

__kernel void apply(__global const int* x, __global int* y, Line line) {
  const size_t i = get_global_id(0);
  y[i] = x[i] * line.slope + line.offset;
}

__kernel void sample(__read_only image2d_t image, sampler_t sampler, __global int* out) {
  const int i = get_global_id(0);
  out[i] = read_imagei(image, sampler, (int2)(i % 8, i / 8)).x;
}
