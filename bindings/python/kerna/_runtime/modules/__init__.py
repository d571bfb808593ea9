"""Modules and their kernels: compiling, linking, and passing arguments."""
