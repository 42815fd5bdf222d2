"""Finds the files of a model, in folders and archives."""
