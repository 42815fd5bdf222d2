"""The ops that only legacy files have, as `paddle.legacy.NAME`. docs/legacy.md lists them."""
