"""Six GPU programs. Each has a Cython extension that drives the device through kerna.capi without
the GIL, and a Python module that checks it against NumPy and prints its time."""

# This loads libkerna, which the extensions are linked to.
import kerna  # noqa: F401
