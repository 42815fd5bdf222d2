"""Passes as the command line spells them."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields

from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from p2o.support.diagnostics import UsageError
from p2o.support.suggestions import did_you_mean

Passes = Mapping[str, type[ModulePass]]

_SYNTAX = """write key=value, with spaces between options, commas between items, and "quotes" around odd text"""


_NESTING = re.compile(r"""\{(?:"[^"]*"|[^"}])*\}|(\b(?:builtin\.module|func\.func|any)\s*\(|[)\s])""")
"""Finds the options of a pass, or as its group what says which ops the passes run on."""


def with_two_dashes(argv: Sequence[str]) -> list[str]:
    """mlir-opt takes `-cse` as well as `--cse`."""
    is_long_flag = re.compile(r"-(cse|inline|canonicalize|[a-z]{2,}(-[a-z0-9]+)+)(=.*)?").fullmatch
    return [f"-{word}" if is_long_flag(word) else word for word in argv]


def as_pipelines(argv: Sequence[str], known: Passes) -> Iterator[str]:
    """Spells `--name=options` as `--passes=name{options}`, so that both kinds keep their order."""
    for word in argv:
        name, _, options = word.removeprefix("--").partition("=")
        yield f"--passes={name}{{{options}}}" if word.startswith("--") and name in known else word


def read_passes(pipeline: str, known: Passes) -> Iterator[ModulePass]:
    """Every pass runs on the whole module, so `builtin.module(func.func(a), b)` is `a,b`."""
    try:
        specs = list(parse_pipeline(_NESTING.sub(lambda found: "" if found[1] else found[0], pipeline)))
    except ArgSpecParseError:
        raise UsageError(f"the passes '{pipeline}' can't be read; {_SYNTAX}") from None
    for spec in specs:
        pass_class = known[checked_name(spec.name, known)]
        try:
            yield pass_class.from_spec(spec)
        except UsageError:
            raise
        except ValueError:
            takes = ", ".join(f"{f.name} ({getattr(f.type, '__name__', f.type)})" for f in fields(pass_class) if f.init)
            raise UsageError(f"'{spec}' has a wrong or missing option; the pass takes {takes or 'none'}") from None


def checked_name(name: str, known: Passes) -> str:
    if name not in known:
        raise UsageError(f"there is no pass '{name}'; {suggestion(name, list(known))}")
    return name


def suggestion(word: str, known: Sequence[str]) -> str:
    return did_you_mean(word, known, otherwise="see p2o-opt --help")


def summary(pass_class: type[ModulePass]) -> str:
    return " ".join(inspect.cleandoc(pass_class.__doc__ or "").partition("\n\n")[0].split())


def format_help(known: Passes) -> str:
    lines = ["passes, run in the order given; options are written --pass=key=value or --pass='a=1 b=x,y':"]
    for name, pass_class in known.items():
        lines.append(f"  --{name:<26} {summary(pass_class)}")
        if options := [field.name for field in fields(pass_class) if field.init]:
            lines.append(f"{'':31}options: {', '.join(options)}")
    return "\n".join(lines)
