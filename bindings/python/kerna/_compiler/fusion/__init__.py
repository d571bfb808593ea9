"""Operations on whole arrays, fused. `kerna._jit.tracer` records them, and the library runs them.

graph    the operations, and the shapes of their results
sweeps   cuts a graph into passes over its arrays, called sweeps
text     what a sweep does to one element, as the text of one of the library's operations
"""
