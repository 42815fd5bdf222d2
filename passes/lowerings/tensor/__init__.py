"""Ops that create, reshape, index and assign to tensors."""
