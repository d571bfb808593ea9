// The host formats; this only walks the format to learn what the arguments are.

HELPER ulong put_byte(ReportsPointer reports, ulong end, char byte) {
  if (end < PRINT_BYTES) reports->printed[end] = byte;
  return end + 1;
}

RARE ulong put_text(ReportsPointer reports, ulong end, global const uchar* from, ulong most) {
  for (ulong i = 0; i < most && from[i]; ++i) end = put_byte(reports, end, from[i]);
  return put_byte(reports, end, 0);
}

RARE ulong put_number(ReportsPointer reports, ulong end, ulong number) {
  for (uint shift = 0; shift < 64; shift += 8) end = put_byte(reports, end, number >> shift);
  return end;
}

RARE bool is_among(uchar c, constant char* letters) {
  while (*letters && *letters != c) ++letters;
  return *letters != 0;
}

RARE int print(global uchar* memory, ulong address, ulong format, ulong arguments) {
  if (format == 0) return -1;
  const ReportsPointer reports = lock_reports(memory, address);
  ulong end = put_text(reports, reports->printed_bytes, memory + format, ~0UL);
  int count = 0;
  for (global const uchar* c = memory + format; *c;) {
    if (*c++ != '%') continue;
    bool is_wide = false;
    long precision = -1;
    for (; is_among(*c, "#0123456789-+ .*hlLjzt"); ++c) {
      is_wide |= is_among(*c, "ljzt");
      if (*c == '.') precision = 0;
      if (precision >= 0 && precision < INT_MAX && is_among(*c, "0123456789"))
        precision = 10 * precision + *c - '0';
      if (*c != '*') continue;
      const int given = GLOBAL(any_uint, arguments);
      if (precision == 0) precision = given;
      end = put_number(reports, end, given);
      arguments += 4, ++count;
    }
    if (*c == 0 || !is_among(*c++, "diouxXcspaAeEfFgG")) continue;
    is_wide = c[-1] != 'c' && (is_wide || !is_among(c[-1], "diouxX"));
    if (is_wide) arguments = (arguments + 7) & ~7UL;
    const ulong value = is_wide ? GLOBAL(any_ulong, arguments) : GLOBAL(any_uint, arguments);
    arguments += is_wide ? 8 : 4, ++count;
    end = put_number(reports, end, value);
    if (c[-1] == 's' && value != 0) end = put_text(reports, end, memory + value, precision);
  }
  if (end <= PRINT_BYTES)
    reports->printed_bytes = end;
  else
    ++reports->dropped_prints;
  unlock_reports(reports);
  return count;
}
