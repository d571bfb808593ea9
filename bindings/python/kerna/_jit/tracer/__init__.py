"""Records what a NumPy function computes, as a graph for `kerna._compiler.fusion`.

calls        finds the graph for a call, by a new trace or a cached one
tracing      runs the user's function on the stand-ins of `values`, which record that graph
functions    NumPy's functions as nodes of the graph, typed by NumPy itself
parameters   takes the numbers out of a graph, so that one kernel serves for any
reachable    refuses what the function could ask a stand-in without its knowing
guards       proves from the `bytecode` that a call may skip the trace
numbers      repeats, for such a call, the arithmetic on its number arguments
"""
