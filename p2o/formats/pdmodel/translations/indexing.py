"""Slices, assignment to them, look-ups and tensor arrays."""

from __future__ import annotations

from xdsl.ir import SSAValue

from p2o.dialects.core.dtypes import BOOL, FLOAT32, INT32, INT64
from p2o.dialects.core.types import make_type
from p2o.formats.pdmodel.emitter import Operand, decode_dtype, dtype_of, is_array
from p2o.formats.pdmodel.program import VariableKind
from p2o.formats.pdmodel.source import Results, Source, translates
from p2o.formats.pdmodel.translations.creation import VALUE_LISTS
from p2o.support.diagnostics import Refusal

_BACKWARDS = "where a backward slice ends"
_TRAINING_OF_TABLES = (
    *("is_sparse", "grad_inplace", "is_distributed", "remote_prefetch", "trainer_id", "slot", "epmap"),
    *("height_sections", "table_names", "table_class", "entry", "entry_config"),
)


def _bound(op: Source, name: str) -> Operand:
    return op.first(f"{name.title()}TensorList*", f"{name.title()}Tensor", f"@{name}")


def _all_forwards(steps: Operand) -> bool:
    return isinstance(steps, tuple) and all(step > 0 for step in steps)


@translates("slice")
def slice_(op: Source) -> SSAValue | Results:
    x = op.input("Input")
    if not is_array(x):
        return op.by_table()
    op.ignore("axes", "infer_flags", "decrease_axis")
    starts, ends = _bound(op, "starts"), _bound(op, "ends")
    if op.declared("Out").kind == VariableKind.ARRAY:
        return op.create("slice_array", [x, starts, ends], [x.type]).results[0]
    return op.emit("slice_array_dense", x, starts)


@translates("strided_slice")
def strided_slice(op: Source) -> SSAValue:
    op.ignore("infer_flags")
    x, dropped = op.input("Input"), op.attr("decrease_axis", ())
    if is_array(x):
        raise Refusal("takes a list of tensors in steps; stack the list first")
    bounds = [_bound(op, name) for name in ("starts", "ends", "strides")]
    if not dropped and _all_forwards(bounds[2]):
        return op.emit("strided_slice", x, *bounds, axes=op.attr("axes"))
    if not _all_forwards(bounds[2]):
        op.changed_since = _BACKWARDS
    attrs = {"axes": op.attr("axes"), "decrease_axis": dropped, "release": op.release[0]}
    return op.emit("legacy.strided_slice", x, *bounds, **attrs)


@translates("set_value")
def set_value(op: Source) -> Results:
    op.ignore("dtype")
    values = max((op.attr(name, ()) for name in VALUE_LISTS), key=len)
    steps = _bound(op, "steps") or (1,) * len(op.attr("axes"))
    ends = _bound(op, "ends")
    if op.release < (3, 0) and not _all_forwards(steps):
        op.changed_since = _BACKWARDS
        ends = op.emit("legacy.open_ends", ends, steps, gives=INT64)
    if tensor := op.optional("ValueTensor"):
        op.ignore("shape")
        return op.by_table(op.type, "set_value_with_tensor", values=tensor, ends=ends, steps=steps)
    return op.by_table(values=values, ends=ends, steps=steps)


@translates("gather")
def gather(op: Source) -> Results:
    op.ignore("overwrite")  # It is for the gradient.
    return op.by_table()


@translates("lookup_table", "lookup_table_v2")
def lookup_table(op: Source) -> SSAValue:
    """The ids of the first version end in an axis of size 1, which the result lacks."""
    op.ignore(*_TRAINING_OF_TABLES)
    ids, table = op.input("Ids"), op.input("W")
    if op.type == "lookup_table":
        ids = op.emit("legacy.drop_last_axis", ids)
    return op.emit("embedding", ids, table, padding_idx=op.attr("padding_idx", -1), gives=dtype_of(table))


@translates("one_hot", "one_hot_v2")
def one_hot(op: Source) -> SSAValue:
    x, depth = op.input("X"), op.first("depth_tensor", "@depth")
    if op.type == "one_hot":
        x = op.emit("legacy.drop_last_axis", x)
    if op.attr("allow_out_of_range", False):
        classes = op.emit("arange", 0, depth, 1, dtype=dtype_of(x))
        hot = op.emit("equal", op.emit("unsqueeze", x, (-1,)), classes, gives=BOOL)
    else:
        hot = op.emit("one_hot", x, depth, gives=FLOAT32)
    dtype = decode_dtype(op.attr("dtype", -1)) or FLOAT32
    return hot if dtype_of(hot) is dtype else op.emit("cast", hot, dtype=dtype)


@translates("write_to_array")
def write_to_array(op: Source) -> SSAValue:
    array = op.variable(op.outputs["Out"][0])
    return op.create("array_write_", [array, op.input("X"), op.input("I")], [array.type]).results[0]


@translates("read_from_array")
def read_from_array(op: Source) -> SSAValue:
    op.ignore("X_W")  # It is for the gradient.
    return op.emit("array_read", op.input("X"), op.input("I"))


@translates("lod_array_length")
def array_length(op: Source) -> SSAValue:
    return op.emit("array_length", op.input("X"), gives=INT64)


@translates("tensor_array_to_tensor")
def array_to_tensor(op: Source) -> Results:
    array, attrs = op.input("X"), {"axis": op.attr("axis", 0), "use_stack": op.attr("use_stack", False)}
    types = [make_type(dtype_of(array), None), make_type(INT32, (None,))]
    return dict(zip(("Out", "OutIndex"), op.create("array_to_tensor", [array], types, attrs).results))
