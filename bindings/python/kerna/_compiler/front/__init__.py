"""The front end for code that one thread runs. `translate.translate` is the way in.

It runs the function's syntax tree on `values`, which stand for what the thread will compute, and
builds the typed tree as it goes. A name takes the type of what is assigned to it; where paths
meet, `flow` gives it a type that holds each path's value. Calls are inlined.
"""
