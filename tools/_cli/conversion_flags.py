"""Gives a command a flag for each option of a conversion."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Collection, Mapping
from dataclasses import MISSING, fields
from typing import Any

from p2o.passes.options import Options
from p2o.support import parsing
from p2o.support.records import flag_of


def add_flags(parser: ArgumentParser, without: Collection[str] = ()) -> None:
    """`without` names the options that mean nothing to this command, or something else."""
    group = parser.add_argument_group("conversion")
    for option in fields(Options):
        if option.name in without:
            continue
        flag = flag_of(option)
        form: dict[str, Any] = {"metavar": flag.metavar}
        if flag.parse is parsing.switch:
            form = {"action": BooleanOptionalAction if option.default else "store_true"}
        elif flag.parse is parsing.names:
            form |= {"action": "extend", "type": parsing.names}
        elif option.default_factory is not MISSING:
            form |= {"action": "append"}
        group.add_argument(flag.name, dest=option.name, default=SUPPRESS, help=flag.help, **form)


def given_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The conversion's options among a command's arguments, as `Options.parse` takes them."""
    return {option.name: arguments[option.name] for option in fields(Options) if option.name in arguments}
