"""Compiles kernels written in Python. Nothing here is public.

front/       Python's syntax tree to the typed tree, with a dialect's names and `rules`
whole/       NumPy code on whole arrays to the typed tree
tree         the typed tree: numbers, pointers, and structured jumps; `builder` makes it
bounds       which indices cannot be negative
mixed        arithmetic between uint64 and signed integers
operations   the table of what numbers can do, and its C
passes/      from a typed tree to a better one, or to facts about it
emit         the typed tree to C, in the words of one of the `targets`
program      runs the passes and the emitter, and loads the result on a device
raised       the exceptions that a wait raises for a kernel's failures
dispatch     finds or compiles the program for a launch's argument types
"""
