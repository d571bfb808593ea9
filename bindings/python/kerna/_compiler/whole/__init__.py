"""The front end for whole arrays: NumPy code to typed trees.

calls        finds the `graph` for a call, by a trace or a shortcut
tracing      runs the user's function on the stand-ins of `values`, which record that graph
functions    NumPy's functions as nodes of the graph, typed by NumPy itself
parameters   takes the numbers out of a graph, so that one kernel serves for any
reach        refuses what the function could ask a stand-in without its knowing
guards       proves from the `bytecode` that a call may skip the trace
numbers      repeats, for such a call, the arithmetic on its number arguments
plan         splits a graph into sweeps over arrays of known shapes, and launches them
layout       the cheapest way to walk a sweep's arrays together
kernels      a sweep as a typed tree
"""
