// The entry point for record types.
#include "core/memory/records.hpp"

#include "api/guard.hpp"

using namespace kerna;
using namespace kerna::api;

kerna_status kerna_record_define(uint64_t bytes, const kerna_field* fields, uint32_t field_count,
                                 kerna_dtype* out) {
  return give(out, [&] {
    return define_record(bytes,
                         {field_count == 0 ? nullptr : &required(fields, "fields"), field_count});
  });
}
