"""Passes on the structure of a module: its functions and calls, and ops that only text has."""
