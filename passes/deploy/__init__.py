"""Passes that fit a model to where it is deployed: shapes, cuts, names and metadata."""
