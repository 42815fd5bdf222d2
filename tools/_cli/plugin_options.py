"""The options that `p2o` and `p2o-opt` share."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Sequence


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("plugins").add_argument
    add("--plugin", action="append", default=[], metavar="FILE", help="load patterns, passes or lowerings from a file")
    add("--explain-patterns", action="store_true", default=False, help="say where patterns match, or why they don't")


def load(files: Sequence[str], explain_patterns: bool) -> None:
    from p2o.passes.plugin_loader import load_plugins  # Not for --help.

    if explain_patterns:
        import logging

        log = logging.getLogger("p2o.rewrite")
        log.handlers, log.propagate = [logging.StreamHandler()], False
        log.setLevel(logging.DEBUG)
    load_plugins(files)
