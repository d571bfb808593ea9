"""The front end for whole arrays: NumPy code to typed trees.

tracing      runs the user's function on stand-ins for its arguments, which record a `graph`
functions    NumPy's functions as nodes of that graph, typed by NumPy itself
plan         splits a graph into sweeps over arrays of known shapes, and launches them
layout       the cheapest way to walk a sweep's arrays together
kernels      a sweep as a typed tree
"""
