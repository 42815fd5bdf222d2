"""Dataclasses whose fields are options: each says how its value is parsed and, for a command, how it is spelt."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from p2o.support.diagnostics import UsageError
from p2o.support.parsing import spelling
from p2o.support.suggestions import did_you_mean

if TYPE_CHECKING:
    from xdsl.utils.arg_spec import ArgSpec


class Flag(NamedTuple):
    name: str
    parse: Callable[[Any], Any]
    metavar: str | None
    help: str


def option(default: Any, flag: str, parse: Callable[[Any], Any], metavar: str | None = None, *, help: str = "") -> Any:
    """A field of a `Record`."""
    metadata = {"flag": Flag(flag, parse, metavar, help)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata, hash=False)
    return field(default=default, metadata=metadata)


def flags_of(record: type[Record]) -> dict[str, Flag]:
    return {option.name: option.metadata["flag"] for option in fields(record) if "flag" in option.metadata}


@dataclass(frozen=True)
class Record:
    """Holds parsed values. As the first base of a pass, it also reads and writes the pass's options."""

    @classmethod
    def parse(cls, **given: Any) -> Self:
        """Takes each option as a user would give it. None leaves an option at its default."""
        flags = flags_of(cls)
        values = {}
        for name, value in given.items():
            if name not in flags:
                choices = f"the options are: {', '.join(flags)}"
                raise TypeError(f"there is no option '{name}'; {did_you_mean(name, flags, otherwise=choices)}")
            try:
                if value is not None:
                    values[name] = flags[name].parse(value)
            except ValueError as error:
                raise UsageError(f"{flags[name].name} {error}") from None
        return cls(**values)

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults, flags = type(self)(), flags_of(type(self))
        return {name: value for name, value in vars(self).items() if name in flags and value != getattr(defaults, name)}

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        given = spec.normalize_parameter_names().parameters
        try:
            return cls.parse(**{name: _from_items(cls, name, items) for name, items in given.items()})
        except TypeError as error:
            raise UsageError(f"'{spec}': {error}") from None

    def spec(self, *, include_default: bool = False) -> ArgSpec:
        from xdsl.utils.arg_spec import ArgSpec

        values = {name: getattr(self, name) for name in flags_of(type(self))} if include_default else self.given()
        return ArgSpec(vars(type(self))["name"], {name: spelling(v) for name, v in values.items() if v is not None})


def _from_items(record: type[Record], name: str, items: tuple[Any, ...]) -> Any:
    """xDSL gives every pass option as a tuple, which is empty for a switch."""
    if isinstance(getattr(record(), name, None), tuple | dict):
        return tuple(map(str, items))
    if len(items) > 1:
        return items
    return items[0] if items else True
