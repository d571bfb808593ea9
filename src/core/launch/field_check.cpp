// Two sides may describe the same bytes in different words and both be right: one has a float2
// where the other has two floats, or spells out its padding. So nesting is ignored, and there are
// only three ways to be wrong. A name that both use is at different offsets; a number of the kernel
// overlaps another kind of number; or it lies in padding that the record did not mean to leave.
#include "core/launch/field_check.hpp"

#include <algorithm>
#include <span>

#include "core/memory/records.hpp"
#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

using FieldSpan = std::span<const Field>;

bool has_numbers(const Field& field) { return field.count != 0 && field.dtype != KERNA_RECORD; }

bool has_bytes(const Field& field) { return traits(field.dtype).bytes == 1; }

bool fields_overlap(const Field& a, const Field& b) {
  return std::max(a.offset, b.offset) < std::min(a.end(), b.end());
}

// "float32[3] at byte 8".
std::string type_and_place(const Field& field) {
  return text("{}{} at byte {}", field.dtype == KERNA_RECORD ? "bytes" : traits(field.dtype).name,
              field.count == 1 ? "" : text("[{}]", field.count), field.offset);
}

std::string describe_field(const Field& field) {
  return field.name.empty() ? type_and_place(field)
                            : text("{} ({})", field.name, type_and_place(field));
}

std::string describe_fields(FieldSpan fields) {
  constexpr size_t most = 12;
  std::vector<std::string> parts;
  for (const Field& field : fields) {
    if (field.count == 0 || (!has_numbers(field) && field.name.empty())) continue;
    parts.push_back(parts.size() == most ? "..." : describe_field(field));
    if (parts.size() > most) break;
  }
  return join(parts);
}

bool reads_as_meant(const Field& wanted, const Field& given) {
  const DtypeTraits& type = traits(wanted.dtype);
  // Pixels are read as words, and halves are kept in shorts by kernels that lack the type.
  if (type.family == Family::unsigned_integer && has_bytes(given)) return true;
  const bool is_stored_half =
      type.bytes == 2 && traits(given.dtype).bytes == 2 && wanted.dtype == KERNA_UINT16;
  return (are_interchangeable(wanted.dtype, given.dtype) || is_stored_half) &&
         wanted.offset % type.bytes == given.offset % type.bytes;
}

class Comparison {
 public:
  Comparison(FieldSpan wanted, FieldSpan given, uint64_t bytes)
      : wanted_(wanted), given_(given), bytes_(bytes) {}

  std::optional<std::string> first_difference() const {
    for (const Field& field : wanted_) {
      const auto namesake = std::ranges::find(given_, field.name, &Field::name);
      if (!field.name.empty() && namesake != given_.end() && namesake->offset != field.offset) {
        return text("{} at byte {}, but got a record that has it at byte {}", field.name,
                    field.offset, namesake->offset);
      }
      // Like a char*, an array of char may hold anything.
      if (!has_numbers(field) || (has_bytes(field) && field.count > 1 && !field.name.empty())) {
        continue;
      }
      if (const std::optional<std::string> found = in_place_of(field)) {
        return text("{}, but got {} there", describe_field(field), *found);
      }
    }
    return std::nullopt;
  }

 private:
  std::optional<std::string> in_place_of(const Field& field) const {
    uint64_t covered = 0;
    const auto falls_in_padding = [&](uint64_t next) {
      const Field gap{"", covered, next - covered};
      return fields_overlap(gap, field) && !may_be_left_out(gap.count);
    };
    for (const Field& other : given_) {
      if (other.count == 0) continue;
      if (falls_in_padding(other.offset)) return "padding";
      if (has_numbers(other) && fields_overlap(field, other) && !reads_as_meant(field, other)) {
        return describe_field(other);
      }
      covered = other.end();
    }
    if (covered < bytes_ && falls_in_padding(bytes_)) return "padding";
    return std::nullopt;
  }

  // A gap that alignment does not explain was left for fields that the host does not care about,
  // unless the record also has numbers that the kernel would never see.
  bool may_be_left_out(uint64_t gap_bytes) const {
    const auto is_read = [&](uint64_t offset) {
      return std::ranges::any_of(wanted_, [&](const Field& field) {
        return field.offset <= offset && offset < field.end();
      });
    };
    return std::ranges::all_of(given_, [&](const Field& other) {
      return !has_numbers(other) || (traits(other.dtype).bytes <= gap_bytes &&
                                     is_read(other.offset) && is_read(other.end() - 1));
    });
  }

  FieldSpan wanted_;
  FieldSpan given_;
  uint64_t bytes_;
};

// One array of bytes, which says nothing of what it holds.
bool is_storage(FieldSpan fields) {
  return std::ranges::count_if(fields, [](const Field& field) { return !field.name.empty(); }) <=
             1 &&
         std::ranges::all_of(
             fields, [](const Field& field) { return !has_numbers(field) || has_bytes(field); });
}

}  // namespace

std::optional<std::string> find_misread_field(const compile::Type& type, const Element& element) {
  const Field number{.count = 1, .dtype = type.scalar};
  const FieldSpan wanted = type.is_aggregate ? FieldSpan(type.fields) : FieldSpan(&number, 1);
  const kerna_dtype part = part_type(element.dtype);
  const Field run{.count = (type.bytes + element.alignment() - 1) / element.alignment(),
                  .dtype = part};
  const Record* record = find_record(element.definition);
  const FieldSpan given = record ? FieldSpan(record->fields) : FieldSpan(&run, 1);
  if (type.bytes == 0 || is_storage(given)) return std::nullopt;
  const auto difference = Comparison(wanted, given, type.bytes).first_difference();
  if (!difference) return std::nullopt;
  return text("with {}. A record of {} would do: {}.", *difference, counted(type.bytes, "byte"),
              describe_fields(wanted));
}

void check_variable(const compile::Variable& variable, const Element& element) {
  if (element.dtype != KERNA_RECORD || element.bytes != variable.type.bytes) return;
  if (const auto reason = find_misread_field(variable.type, element)) {
    fail(KERNA_ERROR_TYPE, "the variable \"{}\" is of a struct {}", variable.name, *reason);
  }
}

}  // namespace kerna
