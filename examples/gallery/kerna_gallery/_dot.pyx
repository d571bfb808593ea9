"""A dot product: each block reduces its share in shared memory, and the host adds the shares."""

from kerna.capi cimport *

from ._glue cimport handle, line

cdef enum:
    BLOCKS = 512
    BLOCK = 256


def dot(context, kernel, a, b):
    """The dot product of two float32 vectors on the device."""
    if a.shape != b.shape:
        raise ValueError(f"the shapes differ: {a.shape} and {b.shape}")
    owner = context.zeros(BLOCKS, "float32")
    cdef kerna_array partial = <kerna_array>handle(owner)
    cdef kerna_function function = <kerna_function>handle(kernel)
    cdef kerna_launch_config config = line(BLOCKS, BLOCK)
    config.shared_bytes = BLOCK * sizeof(float)
    cdef kerna_arg[4] args = [
        kerna_arg_array(<kerna_array>handle(a)),
        kerna_arg_array(<kerna_array>handle(b)),
        kerna_arg_array(partial),
        kerna_arg_int(a.size),
    ]
    cdef float[BLOCKS] shares
    cdef double total = 0
    cdef int block

    with nogil:
        check(kerna_launch(function, &config, args, 4))
        check(kerna_array_to_host(partial, shares, sizeof(shares)))
        for block in range(BLOCKS):
            total += shares[block]
    return total
