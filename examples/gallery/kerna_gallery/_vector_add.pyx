# cython: boundscheck=False
"""A whole program through the C ABI: allocate, copy in, launch, copy out, free."""

from libc.stdint cimport int64_t

from kerna.capi cimport *

from ._glue cimport handle, line


def add(context, kernel, const float[::1] a, const float[::1] b, float[::1] out):
    """Sets out to a + b."""
    cdef int64_t n = out.shape[0]
    if a.shape[0] != n or b.shape[0] != n:
        raise ValueError(f"the lengths differ: {a.shape[0]}, {b.shape[0]} and {n}")
    cdef kerna_context where = <kerna_context>handle(context)
    cdef kerna_function function = <kerna_function>handle(kernel)
    cdef kerna_launch_config config = line((n + 255) // 256, 256)
    cdef kerna_array[3] arrays = [NULL, NULL, NULL]
    cdef kerna_arg[4] args
    cdef int i

    with nogil:
        try:
            for i in range(3):
                check(kerna_array_zeros(where, KERNA_FLOAT32, 1, &n, NULL, &arrays[i]))
                args[i] = kerna_arg_array(arrays[i])
            args[3] = kerna_arg_int(n)
            check(kerna_array_upload(arrays[0], &a[0], n * sizeof(float)))
            check(kerna_array_upload(arrays[1], &b[0], n * sizeof(float)))
            check(kerna_launch(function, &config, args, 4))
            check(kerna_array_to_host(arrays[2], &out[0], n * sizeof(float)))
        finally:
            for i in range(3):
                if arrays[i]:
                    kerna_array_release(arrays[i])
