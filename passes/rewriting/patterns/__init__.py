"""Rewrites that are written as a pattern and its replacement. `p2o.rewrite` is their public face."""
