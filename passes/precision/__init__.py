"""Passes that trade the precision of numbers for size or speed."""
