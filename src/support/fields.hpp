// The layout of a struct as a flat list, in which a kernel's struct and a host's record can be
// compared however each of them is nested.
#pragma once

#include <kerna/kerna.h>

#include <cstdint>
#include <string>
#include <vector>

namespace kerna {

// A run of numbers of one type, or with KERNA_RECORD of bytes that could hold anything. With a
// count of 0 it only tells where the member of that name starts.
struct Field {
  uint64_t end() const;

  std::string name;  // "corner.x", "sides[2].length"; may be empty
  uint64_t offset = 0;
  uint64_t count = 0;
  kerna_dtype dtype = KERNA_RECORD;
};

// In the order of their offsets, and none overlaps another. Empty if nothing is known.
using Fields = std::vector<Field>;

// What a struct has past this many fields counts as bytes.
constexpr size_t max_fields = 1024;

// Takes a struct's members in any order.
class FieldList {
 public:
  // With KERNA_RECORD, `count` bytes.
  void add_numbers(const std::string& name, uint64_t offset, kerna_dtype dtype, uint64_t count);

  void add_structs(const std::string& name, uint64_t offset, const Fields& inner, uint64_t bytes,
                   uint64_t count);

  // Members that overlap are a union's, and become bytes.
  Fields finish();

 private:
  Fields fields_;
};

}  // namespace kerna
