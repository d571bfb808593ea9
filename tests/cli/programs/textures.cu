// Every way to read a texture or surface. Texels are small integers and coordinates are multiples
// of 1/64, so each answer is exact. With an argument it prints them all, and not sums of them.
#include "show.cuh"

constexpr int count = 256;
bool prints_all = false;

enum Way {
  plain1,
  plain2,
  plain3,
  layered1,
  layered2,
  cube,
  cubes,
  level2,
  gradient2,
  cube_level,
  gather0,
  gather3,
  fetch,
  surface_layered1,
  surface_layered2,
  surface_cube,
  surface_cubes,
  query
};

// As programs often do, this passes its handles in a struct, and in memory.
struct Job {
  const cudaTextureObject_t* texture;
  cudaSurfaceObject_t surface;
  Way way;
};

__device__ float4 sizes(cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
  int width, height, depth, surface_width, surface_height, surface_depth;
  asm("txq.width.b32 %0, [%1];" : "=r"(width) : "l"(texture));
  asm("txq.height.b32 %0, [%1];" : "=r"(height) : "l"(texture));
  asm("txq.depth.b32 %0, [%1];" : "=r"(depth) : "l"(texture));
  asm("suq.width.b32 %0, [%1];" : "=r"(surface_width) : "l"(surface));
  asm("suq.height.b32 %0, [%1];" : "=r"(surface_height) : "l"(surface));
  asm("suq.depth.b32 %0, [%1];" : "=r"(surface_depth) : "l"(surface));
  return make_float4(width, height, depth,
                     surface_width + 16 * surface_height + 256 * surface_depth);
}

__device__ float4 read(Job job, float x, float y, float z, int layer) {
  const cudaTextureObject_t t = *job.texture;
  const cudaSurfaceObject_t s = job.surface;
  const int i = floorf(x), j = floorf(y);
  const auto mode = cudaBoundaryModeZero;
  switch (job.way) {
    case plain1: return tex1D<float4>(t, x);
    case plain2: return tex2D<float4>(t, x, y);
    case plain3: return tex3D<float4>(t, x, y, z);
    case layered1: return tex1DLayered<float4>(t, x, layer);
    case layered2: return tex2DLayered<float4>(t, x, y, layer);
    case cube: return texCubemap<float4>(t, x, y, z);
    case cubes: return texCubemapLayered<float4>(t, x, y, z, layer);
    case level2: return tex2DLod<float4>(t, x, y, z);
    case gradient2: return tex2DGrad<float4>(t, x, y, make_float2(z, 0), make_float2(0, z));
    case cube_level: return texCubemapLod<float4>(t, x, y, z, 1);
    case gather0: return tex2Dgather<float4>(t, x, y, 0);
    case gather3: return tex2Dgather<float4>(t, x, y, 3);
    case fetch: return tex1Dfetch<float4>(t, i);
    case surface_layered1: return surf1DLayeredread<float4>(s, 16 * i, layer, mode);
    case surface_layered2:
      return surf2DLayeredread<float4>(s, 16 * i, j, layer, cudaBoundaryModeClamp);
    case surface_cube: return surfCubemapread<float4>(s, 16 * i, j, layer & 3, mode);
    case surface_cubes: return surfCubemapLayeredread<float4>(s, 16 * i, j, layer + 7, mode);
    default: return sizes(t, s);
  }
}

__global__ void read_all(Job job, const float4* places, float4* out) {
  const float4 at = places[threadIdx.x];
  out[threadIdx.x] = read(job, at.x, at.y, at.z, at.w);
}

int next_number(int range) {
  static unsigned state = 1;
  state = state * 1664525 + 1013904223;
  return (state >> 8) % range;
}

struct Image {
  const char* name;
  cudaExtent extent;
  unsigned flags;
  std::vector<Way> ways;
};

std::vector<float4> places_for(const Image& image, bool is_normalized) {
  std::vector<float4> places;
  for (int i = 0; i < count; ++i) {
    float at[3];
    const bool is_direction = (image.flags & cudaArrayCubemap) && image.ways[0] < surface_cube;
    for (float& x : at) {
      x = is_direction    ? (next_number(33) - 16) / 8.f
          : is_normalized ? (next_number(256) - 96) / 64.f
                          : (next_number(128) - 32) / 16.f;
    }
    if (is_direction) at[next_number(3)] = next_number(2) ? 2 : -2;
    places.push_back(make_float4(at[0], at[1], at[2], next_number(6) - 1));
  }
  return places;
}

void show(const Image& image, const char* sampling, Job job, bool is_normalized) {
  const std::vector<float4> places = places_for(image, is_normalized);
  std::vector<float4> results(count);
  float4 *in, *out;
  cudaMalloc(&in, count * sizeof(float4));
  cudaMalloc(&out, count * sizeof(float4));
  cudaMemcpy(in, places.data(), count * sizeof(float4), cudaMemcpyHostToDevice);
  cudaMemset(out, 0xFF, count * sizeof(float4));
  read_all<<<1, count>>>(job, in, out);
  const cudaError_t error =
      cudaMemcpy(results.data(), out, count * sizeof(float4), cudaMemcpyDeviceToHost);
  double sum = 0;
  for (int i = 0; i < count; ++i) {
    const float4 p = places[i], r = results[i];
    sum += (i + 1) * (r.x + 3.0 * r.y + 5.0 * r.z + 7.0 * r.w);
    if (prints_all)
      printf("  %g %g %g %g: %.9g %.9g %.9g %.9g\n", p.x, p.y, p.z, p.w, r.x, r.y, r.z, r.w);
  }
  printf("%s, %s, way %d: %d %.4f\n", image.name, sampling, job.way, error, sum);
  cudaFree(in);
  cudaFree(out);
}

void sample(const Image& image, const cudaResourceDesc& resource, cudaSurfaceObject_t surface) {
  const auto wrap = cudaAddressModeWrap, clamp = cudaAddressModeClamp;
  const auto mirror = cudaAddressModeMirror, border = cudaAddressModeBorder;
  const struct {
    const char* name;
    cudaTextureAddressMode x, y, z;
    bool is_linear, is_normalized;
  } samplings[] = {{"nearest", clamp, clamp, clamp, false, false},
                   {"wrap, not normalized", wrap, mirror, wrap, true, false},
                   {"border", border, clamp, border, true, false},
                   {"mixed", wrap, border, mirror, true, true},
                   {"wrap", wrap, wrap, wrap, true, true},
                   {"clamp", clamp, clamp, clamp, true, true},
                   {"mixed, nearest", mirror, wrap, border, false, true}};
  cudaTextureObject_t* stored;
  cudaMalloc(&stored, sizeof *stored);
  for (const auto& [name, x, y, z, is_linear, is_normalized] : samplings) {
    // A GPU blends in a border along an axis that the array lacks, and Kerna does not.
    const bool is_line = image.extent.width != 0 && image.extent.height == 0;
    cudaTextureDesc how = {{x, is_line ? clamp : y, z},
                           is_linear ? cudaFilterModeLinear : cudaFilterModePoint};
    how.normalizedCoords = is_normalized;
    for (int i = 0; i < 4; ++i) how.borderColor[i] = -8.f * (i + 1);
    cudaTextureObject_t texture = 0;
    if (const cudaError_t error = cudaCreateTextureObject(&texture, &resource, &how, nullptr)) {
      printf("%s, %s: refused with %d\n", image.name, name, error);
      continue;
    }
    cudaMemcpy(stored, &texture, sizeof texture, cudaMemcpyHostToDevice);
    for (const Way way : image.ways) {
      if (way < surface_layered1 || name == samplings[0].name) {
        show(image, name, {stored, surface, way}, is_normalized);
      }
    }
    cudaDestroyTextureObject(texture);
  }
  cudaFree(stored);
}

int main(int argc, char**) {
  prints_all = argc > 1;
  std::vector<float4> texels;
  for (int i = 0; i < 4 * 4 * 12; ++i) texels.push_back(make_float4(i, i * i % 37, -i, i % 5));
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float4>();
  const unsigned both = cudaArrayLayered | cudaArrayCubemap;
  const Image images[] = {
      {"line", {4, 0, 0}, 0, {plain1, query}},
      {"plane", {4, 2, 0}, 0, {plain2, level2, gradient2, gather0, gather3, query}},
      {"volume", {4, 2, 4}, 0, {plain3, query}},
      {"lines", {4, 0, 3}, cudaArrayLayered, {layered1, surface_layered1, query}},
      {"planes", {4, 2, 3}, cudaArrayLayered, {layered2, surface_layered2, query}},
      {"cube", {4, 4, 6}, cudaArrayCubemap, {cube, cube_level, query}},
      {"cubes", {4, 4, 12}, both, {cubes, query}},
      {"cube's surface", {4, 4, 6}, cudaArrayCubemap, {surface_cube}},
      {"cubes' surface", {4, 4, 12}, both, {surface_cubes}}};
  for (const Image& image : images) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaArray_t& array = resource.res.array.array;
    cudaMalloc3DArray(&array, &format, image.extent, image.flags | cudaArraySurfaceLoadStore);
    const auto [width, height, depth] = image.extent;
    cudaMemcpy3DParms copy = {};
    copy.extent = {width, height ? height : 1, depth ? depth : 1};
    copy.srcPtr = {texels.data(), width * sizeof(float4), width, copy.extent.height};
    copy.dstArray = array;
    copy.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&copy);
    cudaSurfaceObject_t surface;
    cudaCreateSurfaceObject(&surface, &resource);
    sample(image, resource, surface);
    cudaDestroySurfaceObject(surface);
    cudaFreeArray(array);
  }

  void* memory;
  cudaMalloc(&memory, texels.size() * sizeof(float4));
  cudaMemcpy(memory, texels.data(), texels.size() * sizeof(float4), cudaMemcpyHostToDevice);
  cudaResourceDesc pitched = {cudaResourceTypePitch2D};
  pitched.res.pitch2D = {memory, format, 4, 2, 6 * sizeof(float4)};
  sample({"pitched", {}, 0, {plain2}}, pitched, 0);
  cudaResourceDesc linear = {cudaResourceTypeLinear};
  linear.res.linear = {memory, format, 4 * sizeof(float4)};
  sample({"linear", {}, 0, {fetch}}, linear, 0);
  cudaFree(memory);
}
