// Reads an index of any integer type, and checks it. algorithms/selection.hpp has the same struct.
typedef struct {
  long extent;
  long stride;
  long base;
  int dtype;
  int mode;
} Rule;

// The values of kerna_dtype and kerna_index_mode.
enum { BOOL = 1, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64 };
enum { CHECK, FROM_END, WRAP, CLIP, SKIP };

KERNA_FUNCTION long read_index(KERNA_GLOBAL const char* at, int dtype) {
  if (dtype == INT64 || dtype == UINT64) return *KERNA_AT(const long, at, 0);
  if (dtype == INT32) return *KERNA_AT(const int, at, 0);
  if (dtype == UINT32) return *KERNA_AT(const uint, at, 0);
  if (dtype == INT16) return *KERNA_AT(const short, at, 0);
  if (dtype == UINT16) return *KERNA_AT(const ushort, at, 0);
  const uchar byte = *KERNA_AT(const uchar, at, 0);
  return dtype == INT8 ? (signed char)byte : dtype == BOOL ? byte != 0 : byte;
}

// From 0 up to the extent, or -1 for an index that picks nothing.
KERNA_FUNCTION long index_at(KERNA_GLOBAL const char* at, const Rule* rule,
                             KERNA_GLOBAL uint* report) {
  const long given = read_index(at, rule->dtype), extent = rule->extent;
  if ((ulong)given - rule->base < (ulong)extent) return given - rule->base;
  if (rule->mode == SKIP) return -1;
  const bool is_huge = given < 0 && rule->dtype == UINT64;
  if (rule->mode == FROM_END && !is_huge && given < 0 && given >= -extent) return given + extent;
  if (rule->mode == CLIP) return is_huge || given >= rule->base ? extent - 1 : 0;
  if (rule->mode == WRAP) {
    const long rest = is_huge ? (long)((ulong)given % extent) : given % extent;
    return (rest - rule->base + extent) % extent;
  }
  kerna_fail(report, is_huge ? HUGE_INDEX : BAD_INDEX, given, extent, 0, 0);
  return -1;
}

#define INDEX(step) index_at(indices + indices_offset + step.at.c, &rule, report)
