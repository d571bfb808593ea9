"""Compiles Python at its first call, loads the result on a device, and launches it.

dispatch     finds or compiles a kernel's program for a launch's argument types
arguments    finds those types, and brings NumPy's arrays to the device and back
program      chooses a device's target and compiler options, and loads the compiler's C there
exceptions   what a wait raises for a kernel's failures
fuse         `kerna.fuse`, by way of the `tracer`
eager        an array's operators, each a fused function of its own
text         `ElementwiseKernel` and its kin, whose scalar functions the user writes in C
decorated    what a decorator's result keeps, so that it can be pickled
"""
