"""The product of two matrices on the device: by BLAS, and by a kernel of our own."""

from kerna.capi cimport *

from ._glue cimport handle, tiles


def by_blas(a, b, out):
    """Sets out to a @ b, and waits for it."""
    cdef kerna_array left = <kerna_array>handle(a), right = <kerna_array>handle(b)
    cdef kerna_array product = <kerna_array>handle(out)
    with nogil:
        check(kerna_blas_matmul(1, left, right, 0, product, NULL))
        check(kerna_array_synchronize(product))


def by_kernel(kernel, a, b, out):
    """The same for square row-major matrices."""
    cdef int n = len(out)
    if not a.shape == b.shape == out.shape == (n, n):
        raise ValueError(f"{a.shape}, {b.shape} and {out.shape} are not one square shape")
    cdef kerna_function function = <kerna_function>handle(kernel)
    cdef kerna_array product = <kerna_array>handle(out)
    cdef kerna_launch_config config = tiles(n, n)
    cdef kerna_arg[4] args = [
        kerna_arg_array(<kerna_array>handle(a)),
        kerna_arg_array(<kerna_array>handle(b)),
        kerna_arg_array(product),
        kerna_arg_int(n),
    ]
    with nogil:
        check(kerna_launch(function, &config, args, 4))
        check(kerna_array_synchronize(product))
