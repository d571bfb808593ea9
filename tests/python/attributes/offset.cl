kernel void ids(global long* out, long split) {
  size_t x = get_global_id(0), y = get_global_id(1);
  global long* own = out + 3 * ((y - get_global_offset(1)) * get_global_size(0) +
                                get_group_id(0) * get_local_size(0) + get_local_id(0));
  own[0] = x;
  own[1] = y / 3;
  own[2] = (x >= 100000) + 2 * (x >> 32 != 0) + 4 * ((int)x < split) + 8 * (y > 70000);
}

kernel void pairs(global int* a) {
  size_t i = get_global_id(0);
  a[2 * i] += 1;
  a[2 * i + 1] += a[2 * i];
}
