// Takes `steps` steps of a linear congruential generator from each element, one thread for each.
// That is work of any length, and yet the host can check all of it at once.
extern "C" __global__ void advance(unsigned* states, unsigned factor, unsigned offset, int steps) {
  const long i = long{blockIdx.x} * blockDim.x + threadIdx.x;
  unsigned state = states[i];
  for (int step = 0; step < steps; ++step) state = state * factor + offset;
  states[i] = state;
}
