// For each parameter, or what it points to, this finds a size, an alignment, an element and a count
// of lanes. The members of a struct are told by which lists of values can initialize it.
// The constants are enums, since NVRTC would put static members into the module.
namespace __kerna_probe {
typedef unsigned long long u;
template <u... N>
struct numbers;
template <u N>
struct number {
  enum : u { n = N };
};
template <bool>
struct only_if {};
template <>
struct only_if<true> {
  typedef int ok;
};
template <u Kind, u Lanes = 0>
struct holds {
  enum : u { kind = Kind, lanes = Lanes };
};

enum : u { real = 100, mixed = 200, most_lanes = 64 };
template <class T>
struct element : number<__is_class(T) || __is_union(T) ? 0 : sizeof(T)> {};
template <class T, u N>
struct element<T[N]> : number<0> {};
template <>
struct element<float> : number<real + 4> {};
template <>
struct element<double> : number<real + 8> {};
template <u E, u Is>
struct accepts : only_if<E == mixed ? Is != 0 : Is == E> {};
template <u E>
struct value {
  template <class T, typename accepts<E, element<T>::n>::ok = 0>
  __device__ operator T() const;
};
template <class V>
__device__ V make();
template <class T>
__device__ int pass(const T&);  // NVRTC miscounts a plain T{...} here.
template <class T, class... V>
__device__ number<1> takes(decltype(pass<T>({make<V>()...}))*);
template <class T, class... V>
__device__ number<0> takes(...);
template <class T, class... V>
struct fits : decltype(takes<T, V...>(nullptr)) {};

template <class T, u E, u Lanes, bool IsMixed>
struct verdict
    : holds<(Lanes > most_lanes ? 0
             : IsMixed          ? u(mixed)
             : Lanes * (E % real) + alignof(T) > sizeof(T) && Lanes * (E % real) <= sizeof(T) ? E
                                                                                              : 0),
            Lanes> {};
template <class T, u E, bool More, class... V>
struct run : run<T, E, (sizeof...(V) < most_lanes && fits<T, V..., value<E>, value<E>>::n != 0),
                 V..., value<E>> {};
template <class T, u E, class... V>
struct run<T, E, false, V...> : verdict<T, E, sizeof...(V), fits<T, V..., value<mixed>>::n != 0> {};
template <class T, bool Found, u E, u... Rest>
struct first : run<T, E, true> {};
template <class T, u E>
struct first<T, false, E> : holds<0> {};
template <class T, u E, u Next, u... Rest>
struct first<T, false, E, Next, Rest...> : first<T, fits<T, value<Next>>::n != 0, Next, Rest...> {};
template <class T, bool = __is_class(T) && __is_aggregate(T)>
struct members : holds<__is_enum(T) ? sizeof(T) : 0> {};
template <class T>
struct members<T, true> : first<T, false, 0, real + 4, 4, real + 8, 8, 2, 1> {};

struct nothing : holds<0> {
  enum : u { size = 0, align = 0 };
};
template <class T, class = int>
struct facts : nothing {};
template <class T>
struct facts<T, typename only_if<sizeof(T) != 0>::ok> : members<T> {
  enum : u { size = sizeof(T), align = alignof(T) };
};
template <class T>
struct target;
template <class T>
struct target<const volatile T> : facts<T> {};
template <class T, u N>
struct target<const volatile T[N]> : target<const volatile T> {};
template <>
struct target<const volatile void> : nothing {};
template <class P>
struct about : facts<P> {};
template <class T>
struct about<T*> : target<const volatile T> {};
template <class T>
struct about<T&> : target<const volatile T> {};
template <class R, class... A>
struct about<R (*)(A...)> : nothing {};

template <class... P>
__device__ numbers<about<P>::size..., about<P>::align..., about<P>::kind..., about<P>::lanes...>*
describe(void (*)(P...));
}  // namespace __kerna_probe
template <class F>
using __kerna_facts = decltype(__kerna_probe::describe(F()));
