"""Reads MLIR text into one verified module."""

from __future__ import annotations

import io
import itertools
import json
import re
import sys
from contextlib import nullcontext

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, FunctionType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.utils.exceptions import DiagnosticException, ParseError

from p2o.dialects import functions
from p2o.dialects.context import make_context
from p2o.dialects.core.types import NONE, is_none
from p2o.dialects.modules import join
from p2o.dialects.onnx import NoValueOp
from p2o.dialects.paddle.schema import LoweredAttributes
from p2o.dialects.verification import verify, verify_strictly
from p2o.dialects.weights.references import FILES
from p2o.formats.files.parts import STDIN
from p2o.formats.limits import MOST_PROGRAM_BYTES
from p2o.formats.mlir.layout import absorb_metadata
from p2o.formats.mlir.parser import Lines, OpParser
from p2o.support.diagnostics import P2OError, StrPath

_PLAINER = {"Could not parse entire input!": "expected a function, a module or the definition of an alias"}
"""For xDSL's messages."""


def parse_mlir(
    text: str, name: str = STDIN, context: Context | None = None, lowered: LoweredAttributes | None = None
) -> ModuleOp:
    """Parses, and verifies strictly. Weight files are looked for in the folder of `name`."""
    if is_blank(text):
        raise P2OError("the text is empty; if it came through a pipe, see the errors of the command before", file=name)
    lines, parser = Lines(text, name), None
    try:
        parser = OpParser(context or make_context(), text, name, lines)
        module = _flattened(parser.parse_module())
        _drop_absent_ports(module)
        verify_strictly(module, lowered)
    except ParseError as error:
        raise P2OError(lines.diagnostic(_PLAINER.get(error.msg, error.msg), error.span.start)) from None
    except P2OError as error:
        error.attribute_to(name)
        raise
    except RecursionError:
        raise P2OError("the text is nested too deeply", file=name) from None
    except (DiagnosticException, ArithmeticError, AssertionError, LookupError, TypeError, ValueError) as error:
        message = f"this is not valid MLIR: {' '.join(str(error).split())}"
        raise P2OError(lines.diagnostic(message, parser.pos if parser else 0)) from None
    return module


def is_blank(text: str) -> bool:
    """Whether it has nothing but comments."""
    return re.fullmatch(r"(?:\s++|//.*+)*+", text) is not None


def _flattened(module: ModuleOp) -> ModuleOp:
    """Modules that follow one another, as in `cat a.mlir b.mlir`, become one."""
    module.attributes.pop(FILES, None)
    absorb_metadata(module)
    inner = [op for op in module.ops if isinstance(op, ModuleOp)]
    if not inner:
        return module
    for op in inner:
        module.body.block.detach_op(op)
    parts = [_flattened(op) for op in inner]
    for part in parts:
        verify(part)
        part.attributes = module.attributes | part.attributes
    return join([*parts, module] if module.ops else parts)


def _drop_absent_ports(module: ModuleOp) -> None:
    """onnx-mlir's functions may take and return `none`. A model has no such inputs and outputs."""
    for function in module.ops:
        if isinstance(function, FuncOp) and "function_type" in function.properties and len(function.body.blocks) == 1:
            signature, end = function.function_type, function.body.block.last_op
            if not isinstance(signature, FunctionType) or end is None or len(end.operands) != len(signature.outputs):
                continue
            if any(map(is_none, (*signature.inputs, *signature.outputs))):
                _drop_none(function)


def _drop_none(function: FuncOp) -> None:
    body, signature = function.body.block, function.function_type
    end = functions.terminator(body)
    inputs = [argument.index for argument in body.args if not is_none(argument.type)]
    outputs = [index for index, type in enumerate(signature.outputs) if not is_none(type)]
    end.operands = [end.operands[index] for index in outputs]
    for argument in [argument for argument in body.args if is_none(argument.type)]:
        assert body.first_op is not None
        body.insert_op_before(absent := NoValueOp.create(result_types=[NONE]), body.first_op)
        argument.replace_all_uses_with(absent.results[0])
        body.erase_arg(argument)
    if function.arg_attrs:
        function.arg_attrs = ArrayAttr(function.arg_attrs.data[index] for index in inputs)
    if function.res_attrs:
        function.res_attrs = ArrayAttr(function.res_attrs.data[index] for index in outputs)
    function.function_type = FunctionType.from_lists(body.arg_types, [signature.outputs.data[i] for i in outputs])


def read_text(path: StrPath) -> tuple[str, str]:
    """The text of a file, or of standard input for `-`, and its name in diagnostics."""
    name = STDIN if path == "-" else str(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = b"".join(itertools.islice(iter(lambda: file.read(1 << 20), b""), (MOST_PROGRAM_BYTES >> 20) + 1))
        if len(data) > MOST_PROGRAM_BYTES:
            raise P2OError(f"the text is larger than the limit of {MOST_PROGRAM_BYTES >> 20} MiB", file=name)
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read(), name
    except OSError as error:
        raise P2OError(f"can't be read: {error.strerror}", file=name) from None
    except UnicodeError:
        raise P2OError("this is not MLIR text; import a model with p2o-translate first", file=name) from None


def read_mlir(path: StrPath) -> ModuleOp:
    return parse_mlir(*read_text(path))
