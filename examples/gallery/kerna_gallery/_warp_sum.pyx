"""A sum in two launches: one leaves a number for each block, and the next adds those."""

from libc.stdint cimport int64_t

from kerna.capi cimport *

from ._glue cimport handle, line

cdef enum:
    BLOCKS = 512
    BLOCK = 256


cdef int reduce(
    kerna_function function, int blocks, kerna_array values, kerna_array sums, int64_t n
) except -1 nogil:
    cdef kerna_launch_config config = line(blocks, BLOCK)
    cdef kerna_arg[3] args = [kerna_arg_array(values), kerna_arg_array(sums), kerna_arg_int(n)]
    return check(kerna_launch(function, &config, args, 3))


def total(context, kernel, values):
    """The sum of an int64 array on the device."""
    owners = context.zeros(BLOCKS, "int64"), context.zeros(1, "int64")
    cdef kerna_array source = <kerna_array>handle(values)
    cdef kerna_array partial = <kerna_array>handle(owners[0]), last = <kerna_array>handle(owners[1])
    cdef kerna_function function = <kerna_function>handle(kernel)
    cdef int64_t n = values.size, result = 0

    with nogil:
        reduce(function, BLOCKS, source, partial, n)
        reduce(function, 1, partial, last, BLOCKS)
        check(kerna_array_to_host(last, &result, sizeof(result)))
    return result
