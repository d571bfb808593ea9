"""The objects of `kerna.h` as Python's: devices, contexts, arrays, streams, modules and textures.

The `kerna` package exports the classes. Their private members are for this package and for the
extension; the layers above use the functions of its modules instead.
"""
