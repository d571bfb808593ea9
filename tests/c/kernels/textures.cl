// Each samples a texture at one point for each thread. The OpenCL C twin of textures.cu.

__kernel void sample_1d(__read_only image1d_t image, sampler_t sampler,
                        __global const float4* points, __global float4* out) {
  out[get_global_id(0)] = read_imagef(image, sampler, points[get_global_id(0)].x);
}

__kernel void sample_2d(__read_only image2d_t image, sampler_t sampler,
                        __global const float4* points, __global float4* out) {
  out[get_global_id(0)] = read_imagef(image, sampler, points[get_global_id(0)].xy);
}

__kernel void sample_3d(__read_only image3d_t image, sampler_t sampler,
                        __global const float4* points, __global float4* out) {
  out[get_global_id(0)] = read_imagef(image, sampler, points[get_global_id(0)]);
}

__kernel void sample_integers(__read_only image2d_t image, sampler_t sampler,
                              __global const float4* points, __global int4* out, int is_signed) {
  const float2 point = points[get_global_id(0)].xy;
  out[get_global_id(0)] =
      is_signed ? read_imagei(image, sampler, point) : as_int4(read_imageui(image, sampler, point));
}

__kernel void fetch(__read_only image1d_buffer_t image, __global float4* out) {
  out[get_global_id(0)] = read_imagef(image, (int)get_global_id(0));
}

// Each sets the texels of a row to their places, as 1, 10 and 100 times x, y and z.

__kernel void write_1d(__write_only image1d_t image, int width) {
  const int x = get_local_id(0);
  if (x < width) write_imagef(image, x, (float4)x);
}

__kernel void write_2d(__write_only image2d_t image, int width) {
  const int x = get_local_id(0), y = get_group_id(0);
  if (x < width) write_imagef(image, (int2)(x, y), (float4)(x + 10 * y));
}

#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
__kernel void write_3d(__write_only image3d_t image, int width) {
  const int x = get_local_id(0), y = get_group_id(0), z = get_group_id(1);
  if (x < width) write_imagef(image, (int4)(x, y, z, 0), (float4)(x + 10 * y + 100 * z));
}
