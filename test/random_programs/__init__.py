"""Seeded random programs of several ops, which aim at the preconditions of the optimiser's rules."""
