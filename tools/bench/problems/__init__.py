"""Generators of the linear systems that the benchmarks solve. catalog.py lists them."""
