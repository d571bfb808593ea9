// One step of heat spreading over a plate, in a launch of at least width x height threads.
// A cell whose source is 0 or more is held at that temperature. The texture, which fills both
// `plate` and `sampler`, clamps its coordinates, and that insulates the plate's edges.
__kernel void heat_step(__read_only image2d_t plate, sampler_t sampler,
                        __global const float* sources, __global float* next, int width, int height,
                        float rate) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (column >= width || row >= height) return;

  const float x = column + 0.5f, y = row + 0.5f;
  const float here = read_imagef(plate, sampler, (float2)(x, y)).x;
  const float around = read_imagef(plate, sampler, (float2)(x - 1, y)).x +
                       read_imagef(plate, sampler, (float2)(x + 1, y)).x +
                       read_imagef(plate, sampler, (float2)(x, y - 1)).x +
                       read_imagef(plate, sampler, (float2)(x, y + 1)).x;
  const long cell = (long)row * width + column;
  next[cell] = sources[cell] >= 0 ? sources[cell] : here + rate * (around - 4 * here);
}
