#include "compile/cuda/layout_probe.hpp"

#include "support/dtype.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

// A type is told as its kerna_dtype and its size. After KERNA_RECORD come its members, each as a
// name's number (from 1), an offset, the whole size and a type, and then a 0.
static_assert(KERNA_BOOL == 1 && KERNA_INT8 == 2 && KERNA_UINT8 == 6 && KERNA_UINT64 == 9 &&
              KERNA_FLOAT16 == 10 && KERNA_BFLOAT16 == 11 && KERNA_FLOAT32 == 12 &&
              KERNA_FLOAT64 == 13 && KERNA_COMPLEX64 == 14 && KERNA_RECORD == 16);

constexpr std::string_view layout_templates = R"(
namespace __kerna_probe {
template <class... L> struct join;
template <u... A> struct join<numbers<A...> > { typedef numbers<A...> list; };
template <u... A, u... B, class... L> struct join<numbers<A...>, numbers<B...>, L...>
    : join<numbers<A..., B...>, L...> {};
template <u... A, u... B, u... C, u... D, u... E, u... F, u... G, u... H, class... L>
struct join<numbers<A...>, numbers<B...>, numbers<C...>, numbers<D...>, numbers<E...>,
            numbers<F...>, numbers<G...>, numbers<H...>, L...>
    : join<numbers<A..., B..., C..., D..., E..., F..., G..., H...>, L...> {};

template <class T> struct is_integer : number<__is_enum(T)> {};
template <class T> struct is_unsigned : number<0> {};
template <class T> struct code : number<!is_integer<T>::n ? 0 : (is_unsigned<T>::n ? 6 : 2)
    + (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4)> {};
#define KERNA_PROBE_INTEGER(T) \
  template <> struct is_integer<signed T> : number<1> {}; \
  template <> struct is_integer<unsigned T> : number<1> {}; \
  template <> struct is_unsigned<unsigned T> : number<1> {};
KERNA_PROBE_INTEGER(char) KERNA_PROBE_INTEGER(short) KERNA_PROBE_INTEGER(int)
KERNA_PROBE_INTEGER(long) KERNA_PROBE_INTEGER(long long)
#undef KERNA_PROBE_INTEGER
template <> struct code<bool> : number<1> {};
template <> struct code<char> : number<2> {};
template <> struct code<float> : number<12> {};
template <> struct code<double> : number<13> {};
template <class T> struct code<T*> : number<9> {};

// The libraries' numbers hide their members, but a class has its own name as a member.
template <class T> __device__ number<10> library(struct T::__half*);
template <class T> __device__ number<11> library(struct T::__nv_bfloat16*);
template <class T, u Part = code<typename T::value_type>::n>
__device__ number<(Part == 12 || Part == 13) && sizeof(T) == 8 * (Part - 11) ? Part + 2 : 16>
library(struct T::complex*);
template <class T> __device__ number<16> library(...);
template <class T> struct class_code : decltype(library<T>(nullptr)) {};

template <class T> struct record;
template <class T, bool = __is_class(T) || __is_union(T)> struct kind : code<T> {};
template <class T> struct kind<T, true>
    : number<class_code<T>::n < 12 && sizeof(T) != 2 ? 16 : u(class_code<T>::n)> {};
template <class T, u Kind = kind<T>::n> struct plain { typedef numbers<Kind, sizeof(T)> list; };
template <class T> struct plain<T, 16> : record<T> {};
template <class T> struct layout : plain<T> {};
template <class T> struct layout<const T> : layout<T> {};
template <class T> struct layout<volatile T> : layout<T> {};
template <class T> struct layout<const volatile T> : layout<T> {};
template <class T, u N> struct layout<T[N]> : layout<T> {};
template <class T, u N> struct layout<const T[N]> : layout<T> {};
template <class T, u N> struct layout<volatile T[N]> : layout<T> {};
template <class T, u N> struct layout<const volatile T[N]> : layout<T> {};

// Substitution fails for all but a data member that has an address and a size.
template <class M, class C, class = M[1]> __device__ int is_data(M C::*);
struct absent { typedef numbers<> list; };
template <u Name, u Offset, class M> struct present
    : join<numbers<Name, Offset, sizeof(M)>, typename layout<M>::list> {};

template <class P, bool = about<P>::size != 0> struct parameter : layout<P> {};
template <class T> struct parameter<T*, true> : layout<T> {};
template <class T> struct parameter<T&, true> : layout<T> {};
template <class P> struct parameter<P, false> { typedef numbers<0, 0> list; };
template <class... P> __device__ typename join<numbers<>, typename parameter<P>::list...>::list*
layouts(void (*)(P...));
}
template <class F> using __kerna_layouts = decltype(__kerna_probe::layouts(F()));
)";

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
      layout_templates, members, lists);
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
