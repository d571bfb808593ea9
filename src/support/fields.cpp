#include "support/fields.hpp"

#include <algorithm>

#include "support/dtype.hpp"
#include "support/text.hpp"

namespace kerna {
namespace {

// "pad", "_padding0", "Reserved_1", "_". Nothing reads such a member, so its type does not matter.
bool names_padding(std::string_view name) {
  std::string letters;
  for (const char c : name) {
    if (c != '_' && (c < '0' || c > '9')) letters += c >= 'A' && c <= 'Z' ? char(c | 0x20) : c;
  }
  constexpr std::array<std::string_view, 6> words{"",       "pad",      "padding",
                                                  "unused", "reserved", "dummy"};
  return !name.empty() && std::ranges::find(words, letters) != words.end();
}

}  // namespace

uint64_t Field::end() const { return offset + count * std::max(traits(dtype).bytes, 1U); }

void FieldList::add_numbers(const std::string& name, uint64_t offset, kerna_dtype dtype,
                            uint64_t count) {
  const kerna_dtype part = part_type(dtype);
  const Field field{name, offset, part == dtype ? count : 2 * count, part};
  fields_.push_back(names_padding(name) ? Field{"", offset, field.end() - offset} : field);
}

void FieldList::add_structs(const std::string& name, uint64_t offset, const Fields& inner,
                            uint64_t bytes, uint64_t count) {
  if (inner.empty() || names_padding(name)) {
    return add_numbers(name, offset, KERNA_RECORD, bytes * count);
  }
  if (!name.empty()) fields_.push_back({name, offset});
  for (uint64_t index = 0; index < count; ++index, offset += bytes) {
    if (fields_.size() + inner.size() > max_fields) {
      return add_numbers("", offset, KERNA_RECORD, bytes * (count - index));
    }
    const std::string path = count == 1 ? name : text("{}[{}]", name, index);
    for (const Field& field : inner) {
      const bool has_name = !name.empty() && !field.name.empty();
      fields_.push_back({has_name ? text("{}.{}", path, field.name) : "", offset + field.offset,
                         field.count, field.dtype});
    }
  }
}

Fields FieldList::finish() {
  std::ranges::stable_sort(fields_, {}, &Field::offset);
  Fields merged;
  size_t last = SIZE_MAX;  // of those that have a size
  for (Field& field : fields_) {
    const bool is_full = merged.size() >= max_fields;
    if (field.count != 0 && last != SIZE_MAX && (field.offset < merged[last].end() || is_full)) {
      Field& both = merged[last];
      if (field.offset != both.offset || field.count != both.count || field.dtype != both.dtype) {
        both.count = std::max(both.end(), field.end()) - both.offset;
        both.dtype = KERNA_RECORD;
      }
    } else if (field.count != 0 || !is_full) {
      if (field.count != 0) last = merged.size();
      merged.push_back(std::move(field));
    }
  }
  return merged;
}

}  // namespace kerna
