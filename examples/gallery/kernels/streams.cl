// Takes `steps` steps of a linear congruential generator from each element, one thread for each.
// That is work of any length, and yet the host can check all of it at once.
__kernel void advance(__global uint* states, uint factor, uint offset, int steps) {
  const long i = get_global_id(0);
  uint state = states[i];
  for (int taken = 0; taken < steps; ++taken) state = state * factor + offset;
  states[i] = state;
}
