// Spheres on a glossy floor at y = 0, under one sun, in a launch of at least width x height
// threads.
#define SPHERES 32
#define BOUNCES 3
#define NOTHING (-1)
#define FLOOR SPHERES

typedef struct {
  float x, y, z, radius;
  float red, green, blue, gloss;
} Sphere;

float3 centre(Sphere sphere) { return (float3)(sphere.x, sphere.y, sphere.z); }

// What a ray meets first, and how far away.
int first_hit(__constant Sphere* spheres, float3 origin, float3 ray, float* reach) {
  int hit = ray.y < 0 ? FLOOR : NOTHING;
  *reach = ray.y < 0 ? -origin.y / ray.y : 1e30f;
  for (int i = 0; i < SPHERES; ++i) {
    const float3 to_centre = centre(spheres[i]) - origin;
    const float along = dot(to_centre, ray);
    const float3 aside = to_centre - along * ray;
    const float inside = spheres[i].radius * spheres[i].radius - dot(aside, aside);
    if (inside > 0 && along > 0 && along - sqrt(inside) < *reach) {
      hit = i;
      *reach = along - sqrt(inside);
    }
  }
  return hit;
}

float3 trace(__constant Sphere* spheres, float3 origin, float3 ray) {
  const float3 sun = normalize((float3)(-0.6f, 0.7f, -0.4f));
  float3 light = 0;
  float share = 1;
  for (int bounce = 0; bounce < BOUNCES; ++bounce) {
    float reach;
    const int hit = first_hit(spheres, origin, ray, &reach);
    if (hit == NOTHING) return light + share * (1 - ray.y * (float3)(0.8f, 0.6f, 0.2f));

    origin += reach * ray;
    float3 normal = (float3)(0, 1, 0), colour = (float3)(0.8f, 0.8f, 0.82f);
    float gloss = 0.2f;
    if (hit != FLOOR) {
      normal = normalize(origin - centre(spheres[hit]));
      colour = (float3)(spheres[hit].red, spheres[hit].green, spheres[hit].blue);
      gloss = spheres[hit].gloss;
    }
    origin += 1e-3f * normal;
    ray -= 2 * dot(ray, normal) * normal;

    const bool is_lit = first_hit(spheres, origin, sun, &reach) == NOTHING;
    const float diffuse = is_lit ? fmax(dot(normal, sun), 0) : 0;
    const float glint = is_lit ? pown(fmax(dot(ray, sun), 0), 60) : 0;
    light += share * (1 - gloss) * (0.25f + 0.85f * diffuse) * colour + share * glint;
    share *= gloss;
  }
  return light;
}

// OpenCL's constant memory is a parameter, where CUDA's is a variable of the module.
__kernel void render(__global uchar4* picture, int width, int height, __constant Sphere* spheres) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;

  const float across = (x + 0.5f - 0.5f * width) / height, up = 0.55f - (y + 0.5f) / height;
  const float3 eye = (float3)(0, 8, -12), forward = (float3)(0, -0.96f, 1.28f);
  const float3 upward = (float3)(0, 0.8f, 0.6f);
  const float3 light =
      trace(spheres, eye, normalize(forward + (float3)(across, 0, 0) + up * upward));
  picture[(long)y * width + x] = (uchar4)(convert_uchar3(255 * sqrt(fmin(light, 1)) + 0.5f), 255);
}
