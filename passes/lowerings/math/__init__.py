"""Elementwise ops, reductions, linear algebra, sorting and random numbers."""
