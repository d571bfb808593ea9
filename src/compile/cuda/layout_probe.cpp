#include "compile/cuda/layout_probe.hpp"

#include "support/dtype.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

// probe_layouts.cu spells these out.
static_assert(KERNA_BOOL == 1 && KERNA_INT8 == 2 && KERNA_UINT8 == 6 && KERNA_UINT64 == 9 &&
              KERNA_FLOAT16 == 10 && KERNA_BFLOAT16 == 11 && KERNA_FLOAT32 == 12 &&
              KERNA_FLOAT64 == 13 && KERNA_COMPLEX64 == 14 && KERNA_RECORD == 16);

// The options may have made a macro of the name. Unlike offsetof, __INTADDR__ takes any class.
constexpr std::string_view member_template = R"(
template <class, class = int> struct __member{0} : absent {{}};
#ifndef {1}
template <class __T> struct __member{0}<__T, decltype(is_data(&__T::{1}))>
    : present<{0}, u(__INTADDR__(&((__T*)0)->{1})), decltype(__T::{1})> {{}};
#endif
)";

class LayoutReader {
 public:
  LayoutReader(std::span<const uint64_t> numbers, const std::vector<std::string>& names)
      : rest_(numbers), names_(names) {}

  bool is_done() const { return rest_.empty(); }

  struct Item {
    kerna_dtype dtype;
    uint64_t bytes;
    Fields fields;
  };

  Item read_type() {
    Item item{static_cast<kerna_dtype>(next()), next(), {}};
    if (item.dtype != KERNA_RECORD) return item;
    FieldList list;
    for (uint64_t number = next(); number != 0 && number <= names_.size(); number = next()) {
      const std::string& name = names_[number - 1];
      const uint64_t offset = next();
      const uint64_t bytes = next();
      const Item member = read_type();
      if (member.bytes == 0) continue;
      if (traits(member.dtype).bytes != 0) {
        list.add_numbers(name, offset, member.dtype, bytes / member.bytes);
      } else {
        list.add_structs(name, offset, member.fields, member.bytes, bytes / member.bytes);
      }
    }
    item.fields = list.finish();
    return item;
  }

 private:
  uint64_t next() {
    if (rest_.empty()) return 0;
    const uint64_t number = rest_.front();
    rest_ = rest_.subspan(1);
    return number;
  }

  std::span<const uint64_t> rest_;
  const std::vector<std::string>& names_;
};

}  // namespace

std::string layout_source(const std::vector<std::string>& member_names) {
  std::string members;
  std::string lists;
  for (size_t number = 1; number <= member_names.size(); ++number) {
    members += text(member_template, number, member_names[number - 1]);
    lists += text("typename __member{}<T>::list, ", number);
  }
  return text(
      "{}namespace __kerna_probe {{{}"
      "template <class T> struct record : join<numbers<16, sizeof(T)>, {}numbers<0> > {{}};\n"
      "}}\n",
      embedded_file("compile/cuda/probe_layouts.cu"), members, lists);
}

std::vector<Type> read_layouts(std::span<const uint64_t> numbers,
                               const std::vector<std::string>& member_names) {
  std::vector<Type> layouts;
  for (LayoutReader reader(numbers, member_names); !reader.is_done();) {
    auto [dtype, bytes, fields] = reader.read_type();
    layouts.push_back({.is_aggregate = true, .bytes = bytes, .fields = std::move(fields)});
  }
  return layouts;
}

}  // namespace kerna::compile
