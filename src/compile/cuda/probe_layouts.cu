// Finds the fields of each parameter's type. It follows probe_facts.cu, and layout_probe.cpp adds
// a template for each name that a member may have.
//
// A type is told as its kerna_dtype and its size. After KERNA_RECORD come its members, each as a
// name's number (from 1), an offset, the whole size and a type, and then a 0.
namespace __kerna_probe {
template <class... L>
struct join;
template <u... A>
struct join<numbers<A...> > {
  typedef numbers<A...> list;
};
template <u... A, u... B, class... L>
struct join<numbers<A...>, numbers<B...>, L...> : join<numbers<A..., B...>, L...> {};
template <u... A, u... B, u... C, u... D, u... E, u... F, u... G, u... H, class... L>
struct join<numbers<A...>, numbers<B...>, numbers<C...>, numbers<D...>, numbers<E...>,
            numbers<F...>, numbers<G...>, numbers<H...>, L...>
    : join<numbers<A..., B..., C..., D..., E..., F..., G..., H...>, L...> {};

template <class T>
struct is_integer : number<__is_enum(T)> {};
template <class T>
struct is_unsigned : number<0> {};
template <class T>
struct code : number<!is_integer<T>::n ? 0
                                       : (is_unsigned<T>::n ? 6 : 2) + (sizeof(T) > 1) +
                                             (sizeof(T) > 2) + (sizeof(T) > 4)> {};
#define KERNA_PROBE_INTEGER(T)                  \
  template <>                                   \
  struct is_integer<signed T> : number<1> {};   \
  template <>                                   \
  struct is_integer<unsigned T> : number<1> {}; \
  template <>                                   \
  struct is_unsigned<unsigned T> : number<1> {}
KERNA_PROBE_INTEGER(char);
KERNA_PROBE_INTEGER(short);
KERNA_PROBE_INTEGER(int);
KERNA_PROBE_INTEGER(long);
KERNA_PROBE_INTEGER(long long);
#undef KERNA_PROBE_INTEGER
template <>
struct code<bool> : number<1> {};
template <>
struct code<char> : number<2> {};
template <>
struct code<float> : number<12> {};
template <>
struct code<double> : number<13> {};
template <class T>
struct code<T*> : number<9> {};

// The libraries' numbers hide their members, but a class has its own name as a member.
template <class T>
__device__ number<10> library(struct T::__half*);
template <class T>
__device__ number<11> library(struct T::__nv_bfloat16*);
template <class T, u Part = code<typename T::value_type>::n>
__device__ number<(Part == 12 || Part == 13) && sizeof(T) == 8 * (Part - 11) ? Part + 2 : 16>
library(struct T::complex*);
template <class T>
__device__ number<16> library(...);
template <class T>
struct class_code : decltype(library<T>(nullptr)) {};

template <class T>
struct record;
template <class T, bool = __is_class(T) || __is_union(T)>
struct kind : code<T> {};
template <class T>
    struct kind<T, true> : number <
                           class_code<T>::n<12 && sizeof(T) != 2 ? 16 : u(class_code<T>::n)> {};
template <class T, u Kind = kind<T>::n>
struct plain {
  typedef numbers<Kind, sizeof(T)> list;
};
template <class T>
struct plain<T, 16> : record<T> {};
template <class T>
struct layout : plain<T> {};
template <class T>
struct layout<const T> : layout<T> {};
template <class T>
struct layout<volatile T> : layout<T> {};
template <class T>
struct layout<const volatile T> : layout<T> {};
template <class T, u N>
struct layout<T[N]> : layout<T> {};
template <class T, u N>
struct layout<const T[N]> : layout<T> {};
template <class T, u N>
struct layout<volatile T[N]> : layout<T> {};
template <class T, u N>
struct layout<const volatile T[N]> : layout<T> {};

// Substitution fails for all but a data member that has an address and a size.
template <class M, class C, class = M[1]>
__device__ int is_data(M C::*);
struct absent {
  typedef numbers<> list;
};
template <u Name, u Offset, class M>
struct present : join<numbers<Name, Offset, sizeof(M)>, typename layout<M>::list> {};

template <class P, bool = about<P>::size != 0>
struct parameter : layout<P> {};
template <class T>
struct parameter<T*, true> : layout<T> {};
template <class T>
struct parameter<T&, true> : layout<T> {};
template <class P>
struct parameter<P, false> {
  typedef numbers<0, 0> list;
};
template <class... P>
__device__ typename join<numbers<>, typename parameter<P>::list...>::list* layouts(void (*)(P...));
}  // namespace __kerna_probe
template <class F>
using __kerna_layouts = decltype(__kerna_probe::layouts(F()));
