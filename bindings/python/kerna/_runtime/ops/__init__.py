"""The library's whole-array operations, on arrays that are ready for them."""
