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
