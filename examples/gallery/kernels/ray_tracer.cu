// Spheres on a glossy floor at y = 0, under one sun, in a launch of at least width x height
// threads.
#define SPHERES 32
#define BOUNCES 3
#define NOTHING (-1)
#define FLOOR SPHERES

struct Sphere {
  float x, y, z, radius;
  float red, green, blue, gloss;
};

// A warp's threads all read the same sphere at once, which is what constant memory is good at.
__constant__ Sphere spheres[SPHERES];

__device__ float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float3 operator*(float k, float3 a) { return {k * a.x, k * a.y, k * a.z}; }
__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ float3 normalize(float3 a) { return rsqrtf(dot(a, a)) * a; }
__device__ float3 centre(const Sphere& sphere) { return {sphere.x, sphere.y, sphere.z}; }

// What a ray meets first, and how far away.
__device__ int first_hit(float3 origin, float3 ray, float* distance) {
  int hit = ray.y < 0 ? FLOOR : NOTHING;
  *distance = ray.y < 0 ? -origin.y / ray.y : 1e30f;
  for (int i = 0; i < SPHERES; ++i) {
    const float3 to_centre = centre(spheres[i]) - origin;
    const float along = dot(to_centre, ray);
    const float3 aside = to_centre - along * ray;
    const float inside = spheres[i].radius * spheres[i].radius - dot(aside, aside);
    if (inside > 0 && along > 0 && along - sqrtf(inside) < *distance) {
      hit = i;
      *distance = along - sqrtf(inside);
    }
  }
  return hit;
}

__device__ float3 trace(float3 origin, float3 ray) {
  const float3 sun = normalize({-0.6f, 0.7f, -0.4f});
  float3 light = {0, 0, 0};
  float share = 1;
  for (int bounce = 0; bounce < BOUNCES; ++bounce) {
    float distance;
    const int hit = first_hit(origin, ray, &distance);
    if (hit == NOTHING) return light + share * (float3{1, 1, 1} - ray.y * float3{0.8f, 0.6f, 0.2f});

    origin = origin + distance * ray;
    float3 normal = {0, 1, 0}, colour = {0.8f, 0.8f, 0.82f};
    float gloss = 0.2f;
    if (hit != FLOOR) {
      normal = normalize(origin - centre(spheres[hit]));
      colour = {spheres[hit].red, spheres[hit].green, spheres[hit].blue};
      gloss = spheres[hit].gloss;
    }
    origin = origin + 1e-3f * normal;
    ray = ray - 2 * dot(ray, normal) * normal;

    const bool is_lit = first_hit(origin, sun, &distance) == NOTHING;
    const float diffuse = is_lit ? fmaxf(dot(normal, sun), 0) : 0;
    const float glint = is_lit ? powf(fmaxf(dot(ray, sun), 0), 60) : 0;
    light = light + share * (1 - gloss) * (0.25f + 0.85f * diffuse) * colour +
            share * glint * float3{1, 1, 1};
    share *= gloss;
  }
  return light;
}

__device__ unsigned char to_byte(float light) { return 255 * sqrtf(fminf(light, 1)) + 0.5f; }

extern "C" __global__ void render(uchar4* picture, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;

  const float across = (x + 0.5f - 0.5f * width) / height, up = 0.55f - (y + 0.5f) / height;
  const float3 eye = {0, 8, -12}, forward = {0, -0.96f, 1.28f}, upward = {0, 0.8f, 0.6f};
  const float3 light = trace(eye, normalize(forward + float3{across, 0, 0} + up * upward));
  picture[long{y} * width + x] = {to_byte(light.x), to_byte(light.y), to_byte(light.z), 255};
}
