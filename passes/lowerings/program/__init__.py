"""The ops that give a program its structure: weights, tuples, control flow and arrays."""
