"""Kernels in the dialect of the Urutu library.

@Urutu("gpu")
def add(a, b, c):
    c[tx] = a[tx] + b[tx]
    return c

add([100, 1, 1], [1, 1, 1], a, b, c)
"""

from kerna.urutu._decorator import Urutu

__all__ = ["Urutu"]
