// The kernels of ptx_kernels.cu, line for line.

__kernel void vector_add(__global const float* a, __global const float* b, __global float* c,
                         int n) {
  const int i = get_global_id(0);
  if (i < n) c[i] = a[i] + b[i];
}

__kernel void stencil(__global const float* in, __global float* out, int n) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= n || y >= n) return;
  __global const float* centre = in + (y + 1) * (n + 2) + x + 1;
  out[y * n + x] = 0.25f * (centre[-1] + centre[1] + centre[-n - 2] + centre[n + 2]);
}

__kernel void sparse_product(__global const int* starts, __global const int* columns,
                             __global const float* values, __global const float* x,
                             __global float* y, int n) {
  const int row = get_global_id(0);
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

__kernel void mandelbrot(__global int* steps, int n) {
  const int x = get_global_id(0), y = get_global_id(1);
  const float left = 3.0f * x / n - 2, top = 3.0f * y / n - 1.5f;
  float re = 0, im = 0;
  int step = 0;
  for (; step < 64 && re * re + im * im <= 4; ++step) {
    const float next = re * re - im * im + left;
    im = 2 * re * im + top;
    re = next;
  }
  steps[y * n + x] = step;
}

__kernel void softplus(__global const float* in, __global float* out, int n) {
  const int i = get_global_id(0);
  if (i < n) out[i] = log(1 + exp(in[i]));
}

__kernel void reduction(__global const float* in, __global float* out) {
  __local float sums[256];
  const int t = get_local_id(0);
  sums[t] = in[get_group_id(0) * 256 + t];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
    if (t < width) sums[t] += sums[t + width];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) out[get_group_id(0)] = sums[0];
}

__kernel void scan(__global const int* in, __global int* out) {
  __local int sums[256];
  const int t = get_local_id(0), i = get_group_id(0) * 256 + t;
  sums[t] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int distance = 1; distance < get_local_size(0); distance *= 2) {
    const int before = t >= distance ? sums[t - distance] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[t] += before;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[i] = sums[t];
}

__kernel void histogram(__global const unsigned char* bytes, __global int* counts, int n) {
  __local int bins[256];
  const int t = get_local_id(0);
  bins[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < n; ++k) atomic_add(&bins[bytes[(get_group_id(0) * n + k) * 256 + t]], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  counts[get_group_id(0) * 256 + t] = bins[t];
}

__kernel void transpose(__global const float* in, __global float* out, int n) {
  __local float tile[16][17];
  const int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16,
            top = get_group_id(1) * 16;
  tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(left + y) * n + top + x] = tile[x][y];
}

__kernel void matmul(__global const float* a, __global const float* b, __global float* c, int n) {
  __local float a_tile[16][16], b_tile[16][16];
  const int x = get_local_id(0), y = get_local_id(1);
  const int column = get_group_id(0) * 16 + x, row = get_group_id(1) * 16 + y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

__kernel void n_body(__global const float4* bodies, __global float* potentials, int n) {
  __local float4 tile[64];
  const int t = get_local_id(0), i = get_group_id(0) * 64 + t;
  const float4 self = bodies[i];
  float sum = 0;
  for (int start = 0; start < n; start += 64) {
    tile[t] = bodies[start + t];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 64; ++k) {
      const float x = tile[k].x - self.x, y = tile[k].y - self.y, z = tile[k].z - self.z;
      sum += tile[k].w * rsqrt(x * x + y * y + z * z + 0.1f);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  potentials[i] = sum;
}
