// malloc and free. The header of a piece has the power of its size; then the next piece of its
// list, or IN_USE.

typedef volatile global struct Heap* HeapPointer;
#define HEAP (HeapPointer)(memory + launch.header.heap)
#define IN_USE 0x6B65726E61555345UL

RARE ulong allocate(HeapPointer heap, ulong bytes) {
  if (bytes > HEAP_BYTES) return 0;
  const uint power = bytes <= 16 ? 4 : 64 - clz(bytes - 1);
  while (atomic_xchg(&heap->lock, 1)) {
  }
  ulong piece = heap->freed[power];
  if (piece != 0) {
    heap->freed[power] = heap->words[piece - 1];
  } else if (heap->used + 2 + (1 << power - 3) <= HEAP_BYTES / 8) {
    piece = heap->used + 2;
    heap->used = piece + (1 << power - 3);
  }
  if (piece != 0) heap->words[piece - 2] = power, heap->words[piece - 1] = IN_USE;
  atomic_xchg(&heap->lock, 0);
  return piece != 0 ? (ulong)(heap->words + piece) : 0;
}

#define RENEW(at, bytes) TELL(launch.header.detector, EVENT_RENEW, at, bytes)
#define ALLOCATE(bytes)                        \
  ({                                           \
    const ulong piece = allocate(HEAP, bytes); \
    RENEW(piece, bytes);                       \
    piece;                                     \
  })

RARE bool release(HeapPointer heap, ulong address) {
  const ulong piece = (address - (ulong)heap->words) / 8;
  if (address == 0) return true;
  if (address % 16 != 0 || piece - 2 >= HEAP_BYTES / 8 - 2) return false;
  while (atomic_xchg(&heap->lock, 1)) {
  }
  const ulong power = heap->words[piece - 2];
  const bool is_in_use = heap->words[piece - 1] == IN_USE && power < 32;
  if (is_in_use) heap->words[piece - 1] = heap->freed[power], heap->freed[power] = piece;
  atomic_xchg(&heap->lock, 0);
  return is_in_use;
}
