"""The passes that plugins add, and the fence that turns a fault in a plugin into a diagnostic at its line."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from p2o.dialects import functions
from p2o.dialects.verification import verify
from p2o.support.diagnostics import Diagnostic, P2OError, Refusal
from p2o.support.registries import Registry

DialectName = Literal["paddle", "onnx"]
T = TypeVar("T")


class Place(NamedTuple):
    """Where in a plugin something is defined."""

    file: str
    line: int | None = None

    @staticmethod
    def of(function: Callable[..., Any]) -> Place:
        code = inspect.unwrap(function).__code__
        return Place(code.co_filename, code.co_firstlineno)

    def error(self, message: str) -> P2OError:
        return P2OError(Diagnostic(message, self.file, self.line))


class Extension(NamedTuple):
    pass_class: type[ModulePass]
    dialect: DialectName | None
    """The dialect on which the pipeline runs it. Without one, it is only a flag of `p2o-opt`."""
    place: Place


EXTENSIONS = Registry[Extension]()


def passes_on(dialect: DialectName) -> list[ModulePass]:
    return [extension.pass_class() for extension in EXTENSIONS.values() if extension.dialect == dialect]


def add_pass(pass_class: type[ModulePass], dialect: DialectName | None, place: Place) -> None:
    if dialect not in ("paddle", "onnx", None):
        raise ValueError(f"the dialect is 'paddle' or 'onnx', not {dialect!r}")
    if dialect and (required := pass_class.required_fields()):
        raise ValueError(f"the pipeline runs {pass_class.name} without options, so '{min(required)}' needs a default")
    if (earlier := EXTENSIONS.get(pass_class.name)) and earlier.place.file != place.file:
        raise ValueError(f"{earlier.place.file} already has a pass named {pass_class.name}")

    def apply(self: ModulePass, ctx: Context, op: ModuleOp) -> None:
        op.attributes.pop(functions.VERBATIM, None)  # So that export legalizes what the pass builds.
        with blaming(place):
            pass_class.apply(self, ctx, op)
        try:
            verify(op)
        except P2OError as error:
            raise place.error(f"after {pass_class.name}, {error.diagnostics[0].message}") from None

    fenced = type(pass_class.__name__, (pass_class,), {"apply": apply, "__doc__": pass_class.__doc__})
    EXTENSIONS[pass_class.name] = Extension(fenced, dialect, place)


@contextmanager
def blaming(place: Place, allowed: type[Exception] = P2OError) -> Iterator[None]:
    """Reports an exception at the last line that it passed in the file of `place`, or else at `place`."""
    try:
        yield
    except (P2OError, allowed):
        raise
    except Exception as error:
        if os.environ.get("P2O_TRACEBACK"):
            raise
        message, trace = str(error), error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == place.file:
                place = place._replace(line=trace.tb_lineno)
            trace = trace.tb_next
        if isinstance(error, SyntaxError) and error.filename:
            message, place = error.msg, Place(error.filename, error.lineno)
        raise place.error(f"{type(error).__name__}: {message}") from error


def fenced(function: Callable[..., T]) -> Callable[..., T]:
    """A plugin's function, whose exceptions other than a `Refusal` become diagnostics."""
    place = Place.of(function)

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> T:
        with blaming(place, Refusal):
            return function(*args, **keywords)

    return call
