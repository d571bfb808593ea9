// Kernels whose threads never wait for each other.
#include <cuda_fp16.h>

#define FOR_EACH(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

__global__ void saxpy4(float a, const float4* __restrict__ x, float4* y, int n) {
  FOR_EACH(i, n) {
    const float4 u = x[i], v = y[i];
    y[i] = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
  }
}

__global__ void laplacian(const double* in, double* out, int3 size) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
  const int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  const int z = blockIdx.z * blockDim.z + threadIdx.z + 1;
  if (x >= size.x - 1 || y >= size.y - 1 || z >= size.z - 1) return;
  const long row = size.x, plane = row * size.y, i = z * plane + y * row + x;
  out[i] =
      in[i - 1] + in[i + 1] + in[i - row] + in[i + row] + in[i - plane] + in[i + plane] - 6 * in[i];
}

__global__ void sparse_rows(const int* starts, const int* columns, const float* values,
                            const float* x, float* y, int rows) {
  FOR_EACH(row, rows) {
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * __ldg(x + columns[k]);
    y[row] = sum;
  }
}

__global__ void mandelbrot(const double2* points, unsigned char* steps, int n) {
  FOR_EACH(i, n) {
    double x = 0, y = 0;
    int step = 0;
    for (; step < 24 && x * x + y * y <= 4; ++step) {
      const double next = x * x - y * y + points[i].x;
      y = 2 * x * y + points[i].y;
      x = next;
    }
    steps[i] = step;
  }
}

struct Market {
  double rate;
  float volatility;
  bool is_put;
};

__global__ void black_scholes(Market market, const float3* options, float* prices, int n) {
  FOR_EACH(i, n) {
    const float spot = options[i].x, strike = options[i].y, years = options[i].z;
    const float spread = market.volatility * sqrtf(years);
    const float discounted = strike * exp(-market.rate * years);
    const float d = logf(spot / discounted) / spread + spread / 2;
    const float call = spot * normcdff(d) - discounted * normcdff(d - spread);
    prices[i] = market.is_put ? call - spot + discounted : call;
  }
}

// Large arguments take the library's slow path: a table, local memory and wide multiplication.
__global__ void math_library(const double* x, double* y, int n) {
  FOR_EACH(i, n) {
    y[i] = sin(x[i] * 1e15);
    y[n + i] = pow(x[i], 2.5);
    y[2 * n + i] = atan2(x[i], -3.0);
    y[3 * n + i] = fmod(x[i], 0.3);
    y[4 * n + i] = cbrt(x[i]);
  }
}

__global__ void lower_bound(const long long* sorted, size_t size, const long long* keys,
                            size_t* places, int n) {
  FOR_EACH(i, n) {
    size_t low = 0, high = size;
    while (low < high) {
      const size_t middle = low + (high - low) / 2;
      if (sorted[middle] < keys[i]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    places[i] = low;
  }
}

__global__ void running_median(const short* in, short* out, int window, int n) {
  FOR_EACH(i, n) {
    short sorted[31];
    for (int k = 0; k < window; ++k) {
      int place = k;
      for (; place > 0 && sorted[place - 1] > in[i + k]; --place) sorted[place] = sorted[place - 1];
      sorted[place] = in[i + k];
    }
    out[i] = sorted[window / 2];
  }
}

__global__ void modular_power(const unsigned long long* bases, unsigned exponent,
                              unsigned long long modulus, unsigned long long* powers, int n) {
  const auto times = [=](unsigned long long a, unsigned long long b) {
    unsigned long long rest = __umul64hi(a, b) % modulus;
    for (int shift = 48; shift >= 0; shift -= 16) {
      rest = (rest << 16 | (a * b >> shift & 0xffff)) % modulus;
    }
    return rest;
  };
  FOR_EACH(i, n) {
    unsigned long long power = 1;
    for (int bit = 31 - __clz(exponent); bit >= 0; --bit) {
      power = times(power, power);
      if (exponent >> bit & 1) power = times(power, bases[i]);
    }
    powers[i] = power;
  }
}

__global__ void interpret(const unsigned char* programs, int length, unsigned* values, int n) {
  FOR_EACH(i, n) {
    unsigned value = values[i];
    for (int k = 0; k < length; ++k) {
      switch (programs[i * length + k]) {
        case 0: value += 12345; break;
        case 1: value *= 69069; break;
        case 2: value ^= value >> 7; break;
        case 3: value = ~value; [[fallthrough]];
        case 4: value = __funnelshift_l(value, value, 5); break;
        case 5: value /= 3; break;
        case 6: value += __popc(value); break;
        case 7: value = __byte_perm(value, 0, 0x0123); break;
        default: continue;
      }
      ++value;
    }
    values[i] = value;
  }
}

__constant__ float taps[5];
__device__ int gains[3] = {2, -3, 5};
__device__ unsigned filtered_count;

__global__ void filter(const float* in, float* out, int n) {
  FOR_EACH(i, n) {
    float sum = 0;
    for (int k = 0; k < 5; ++k) sum += taps[k] * in[i + k];
    out[i] = sum * gains[i % 3];
    atomicAdd(&filtered_count, 1);
  }
}

__global__ void leaky_relu(const __half2* x, __half2* y, float slope, int n) {
  FOR_EACH(i, n) y[i] = __hmax2(x[i], x[i] * __float2half2_rn(slope));
}

__global__ void count_keys(const unsigned* keys, unsigned* slots, int* counts, unsigned capacity,
                           int n) {
  FOR_EACH(i, n) {
    for (unsigned slot = keys[i] * 2654435761u % capacity;; slot = (slot + 1) % capacity) {
      const unsigned found = atomicCAS(slots + slot, 0, keys[i]);
      if (found != 0 && found != keys[i]) continue;
      atomicAdd(counts + slot, 1);
      break;
    }
  }
}

struct Range {
  float low, high;
  short count;
};

__device__ __noinline__ Range widen(Range range, const float* value, int* changes) {
  *changes += *value < range.low || *value > range.high;
  return {fminf(range.low, *value), fmaxf(range.high, *value), short(range.count + 1)};
}

__global__ void row_ranges(const float* in, int columns, float4* out, int n) {
  FOR_EACH(i, n) {
    const float first = in[i * columns];
    int changes = 0;
    Range range = widen({first, first, 0}, &first, &changes);
    for (int k = 1; k < columns; ++k) range = widen(range, in + i * columns + k, &changes);
    out[i] = make_float4(range.low, range.high, range.count, changes);
  }
}

// `to` and `from` may be one array, so each load must stay behind the store before it.
__global__ void chain_pairs(unsigned* to, const unsigned* from, unsigned* seen) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  to[2 * i + 1] = from[2 * i] * 3;
  seen[i] = from[2 * i + 1];
}
