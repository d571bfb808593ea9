"""Python in, CUDA C or OpenCL C out. It knows no device, and launches nothing.

front/       Python's syntax tree to the typed tree, with a dialect's names and `rules`
fusion/      a graph of operations on whole arrays to scalar functions
tree         the typed tree: numbers, pointers, and structured jumps; `builder` makes it
known_bits   which integers cannot be negative, and how many bits they need
mixed        arithmetic between uint64 and signed integers
operations   the table of what numbers can do, and its C
passes/      from a typed tree to a better one, or to facts about it
emit         the typed tree to C, in the words of one of the `targets`
lowering     runs the passes and the emitter, as the `options` ask
scalar       the same for scalar functions, which become the text of the library's operations
"""
