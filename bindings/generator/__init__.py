"""Writes the raw ctypes, Cython and Julia layers from kerna.h."""
