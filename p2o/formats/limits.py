"""Bounds on what the readers accept, so that no file exhausts the stack or memory. docs/converting.md lists them."""

MOST_PROGRAM_BYTES = 1 << 29
MOST_OPS = 1_000_000
MOST_JSON_VALUES = 10_000_000
"""Counted by commas and opening brackets. Each takes up to 100 bytes once parsed."""
DEEPEST_NESTING = 30
"""Of loops and branches. Protobuf stops at 100 nested messages, and each subgraph takes three."""
HIGHEST_RANK = 32
MOST_INLINE_ELEMENTS = 1 << 24
"""In one tensor of MLIR text that doesn't spell its elements out. All of them together may have four times as many."""
MOST_EXPANSION = 100
"""How many times its own size a compressed archive may unpack to, beyond `FREE_EXPANSION` bytes."""
FREE_EXPANSION = 1 << 28
MOST_ARCHIVE_MEMBERS = 100_000
MOST_PIPED_BYTES = 1 << 32
"""What comes through a pipe is copied to a temporary file."""
