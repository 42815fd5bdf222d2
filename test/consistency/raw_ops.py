"""Traces ops that occur in saved programs, but that Paddle's static API has no function for."""

import json
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import paddle

from p2o.dialects.paddle.schema import schema


def _attribute(value):
    if isinstance(value, list):
        return {"#": "0.a_array", "D": [_attribute(item) for item in value]}
    return {"#": {bool: "0.a_bool", int: "0.a_i32", float: "0.a_f32", str: "0.a_str"}[type(value)], "D": value}


def raw_op(name, *operands, like, **attributes):
    """Appends `pd_op.<name>` to the program being traced. Its results have the types of the tensors in `like`."""
    operands = [paddle._pir_ops.builtin_combine(x) if isinstance(x, list) else x for x in operands]
    entry = {
        "#": f"1.{name}",
        "I": [{"%": 0}] * len(operands),
        "O": [{"%": index + 1, "TT": {"#": "NULL"}} for index in range(len(like))],
        "A": [{"N": key, "AT": _attribute(value)} for key, value in attributes.items()],
    }
    region = {"#": "region_0", "blocks": [{"#": "block_0", "args": [], "ops": [entry]}]}
    document = {"base_code": {"magic": "pir", "version": 4, "trainable": False}, "program": {"regions": [region]}}
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "op.json")).write_text(json.dumps(document))
        paddle.base.core.deserialize_pir_program(str(file), program := paddle.pir.Program())
    (op,) = program.global_block().ops
    paddle.static.default_main_program().global_block().move_op_to_block_end(op)
    for slot, operand in zip(op.operands(), operands):
        if operand is not None:
            slot.set_source(operand)
    for result, tensor in zip(op.results(), like):
        result.set_type(tensor.type())
    return op.results()


def without_kernel(function, *names, like=lambda x: []):
    """`function`, traced as on a GPU. Paddle's CPU build won't trace the named ops, for lack of a kernel.

    Their results have the types of the tensors that `like` gives for the first operand, and then that operand's own.
    """

    def call(name, *arguments):
        form = schema(name)
        operands, values = arguments[: len(form.operands)], arguments[len(form.operands) :]
        types = [*like(operands[0]), *[operands[0]] * len(form.results)][: len(form.results)]
        results = raw_op(name, *operands, like=types, **dict(zip(form.attributes, values, strict=True)))
        return results if len(results) > 1 else results[0]

    def traced(*tensors, **keywords):
        with mock.patch.multiple(paddle._C_ops, **{name: partial(call, name) for name in names}):
            return function(*tensors, **keywords)

    return traced
