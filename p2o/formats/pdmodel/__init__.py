"""Reads legacy .pdmodel programs, which Paddle wrote until release 3.0."""
