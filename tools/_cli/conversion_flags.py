"""Gives a command a flag for each option of a conversion."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Collection, Mapping
from typing import Any

from p2o.passes.options import Options
from p2o.support import parsing
from p2o.support.records import flags_of


def add_flags(parser: ArgumentParser, without: Collection[str] = ()) -> None:
    """`without` names the options that mean nothing to this command, or something else."""
    group = parser.add_argument_group("conversion")
    for name, flag in flags_of(Options).items():
        if name in without:
            continue
        default = getattr(Options(), name)
        form: dict[str, Any] = {"metavar": flag.metavar}
        if flag.parse is parsing.switch:
            form = {"action": BooleanOptionalAction if default else "store_true"}
        elif flag.parse is parsing.names:
            form |= {"action": "extend", "type": parsing.names}
        elif isinstance(default, dict):
            form |= {"action": "append"}
        group.add_argument(flag.name, dest=name, default=SUPPRESS, help=flag.help, **form)


def given_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The conversion's options among a command's arguments, as `Options.parse` takes them."""
    return {name: arguments[name] for name in flags_of(Options) if name in arguments}
