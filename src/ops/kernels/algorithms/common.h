// What every kernel of this folder starts with. algorithms/kernels.cpp defines these for it:
//
//   THREADS     a block's threads: 256 on a GPU, and 1 on a CPU, where a block is a plain loop
//   PART        the element's C type, or that of a complex number's parts; ushort for 16-bit floats
//   BITS        the unsigned type of that size, which is BYTES
//   IS_FLOAT, IS_COMPLEX, IS_BFLOAT
//   VARIANT     a number whose meaning is each file's own
#define KERNEL KERNA_KERNEL_OF(THREADS, 4)

// An array's two parameters, its elements, and the one that is `at` bytes from the first.
#define IN(name) KERNA_GLOBAL const char *name, long name##_offset
#define OUT(name) KERNA_GLOBAL char *name, long name##_offset
#define ALL(type, name) KERNA_AT(type, name, name##_offset)
#define AT(type, name, at) (*KERNA_AT(type, name, name##_offset + (at)))
