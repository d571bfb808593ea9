"""Operations on whole arrays, fused into kernels. `kerna._jit.tracer` records them.

graph     the operations, and the shapes of their results
layout    the cheapest order in which to go through several arrays together
kernels   one pass over the arrays, called a sweep, as a typed tree
"""
