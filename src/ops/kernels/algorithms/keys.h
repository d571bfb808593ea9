// An element's key is an unsigned number that has its place in the order. Sorts move the elements
// themselves, and so keep the sign of a zero and the bits of a NaN. algorithms/sort.cpp has the
// same struct.
typedef struct {
  ulong flip;      // the bits to invert
  ulong infinity;  // its bits
  ulong nan;       // its key
  ulong zero_gap;  // 1 to put -0 before +0
} Ordering;

KERNA_FUNCTION BITS key_of_part(BITS bits, const Ordering* ordering) {
#if IS_FLOAT
  const BITS sign = (BITS)1 << (8 * BYTES - 1), size = bits & (BITS)~sign;
  const BITS key = bits >= sign ? sign - (BITS)ordering->zero_gap - size : sign + size;
  return size > (BITS)ordering->infinity ? (BITS)ordering->nan : key ^ (BITS)ordering->flip;
#else
  return bits ^ (BITS)ordering->flip;
#endif
}

#if IS_COMPLEX
typedef struct {
  BITS re, im;
} Item;

KERNA_FUNCTION Item key_of(Item item, const Ordering* ordering) {
  const Item key = {key_of_part(item.re, ordering), key_of_part(item.im, ordering)};
  return key;
}

// Which parts are NaN counts first, as in NumPy.
KERNA_FUNCTION uint class_of(Item key, const Ordering* ordering) {
  const BITS nan = (BITS)ordering->nan;
  return (2 * (key.re == nan) + (key.im == nan)) ^ (nan == 0 ? 3 : 0);
}

KERNA_FUNCTION bool precedes(Item a, Item b, const Ordering* ordering) {
  const uint of_a = class_of(a, ordering), of_b = class_of(b, ordering);
  return of_a != of_b ? of_a < of_b : a.re != b.re ? a.re < b.re : a.im < b.im;
}

KERNA_FUNCTION uint digit_of(Item item, uint pass, const Ordering* ordering) {
  const Item key = key_of(item, ordering);
  if (pass == 2 * BYTES) return class_of(key, ordering);
  return (uint)((pass < BYTES ? key.im : key.re) >> pass % BYTES * 8) & 255;
}

#else
typedef BITS Item;
#define key_of key_of_part
#define precedes(a, b, ordering) ((a) < (b))
#define digit_of(item, pass, ordering) ((uint)(key_of(item, ordering) >> (pass)*8) & 255)
#endif
