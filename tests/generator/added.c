// A library that has only the functions of added.h, and what their errors need.
#include <kerna/kerna.h>
#include <stdio.h>
#include <string.h>

#include "added.h"

const char* kerna_last_error(void) { return "it failed"; }

int32_t kerna_last_driver_code(void) { return 700; }

kerna_status kerna_added_sum(const char* label, uint32_t count, const int64_t* terms, double from,
                             kerna_added_total* out) {
  static char kept[64];
  if (out->struct_size != sizeof *out) return KERNA_ERROR_INTERNAL;
  snprintf(kept, sizeof kept, "%s", label);
  out->global = 1;
  out->label = kept;
  out->sum = from;
  for (uint32_t i = 0; i < count; ++i) out->sum += (double)terms[i];
  return KERNA_OK;
}

kerna_status kerna_added_fail(kerna_status status) { return status; }

kerna_status kerna_added_copy(void* destination, const void* source, uint64_t bytes) {
  memcpy(destination, source, bytes);
  return KERNA_OK;
}

kerna_status kerna_added_join(const kerna_module_options* options, const char** out) {
  static char joined[256];
  size_t length = 0;
  for (const char* const* define = options->defines; *define; ++define) {
    length += (size_t)snprintf(joined + length, sizeof joined - length, "%s;", *define);
  }
  *out = joined;
  return KERNA_OK;
}
