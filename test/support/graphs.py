"""Builds ONNX files from formulas, with `onnx.helper` alone, so that a test's input owes nothing to p2o."""

import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper, shape_inference

_serials = itertools.count()
_open_graphs = []


def _operator(name):
    return lambda a, b: getattr(op, name)(a, b), lambda a, b: getattr(op, name)(b, a)


class Tensor:
    """A value of the graph that is being built."""

    __array_ufunc__ = None  # So that `array * tensor` comes here.

    def __init__(self, name=None):
        self.name = name or f"t{next(_serials)}"

    __add__, __radd__ = _operator("Add")
    __sub__, __rsub__ = _operator("Sub")
    __mul__, __rmul__ = _operator("Mul")
    __truediv__, __rtruediv__ = _operator("Div")
    __matmul__, __rmatmul__ = _operator("MatMul")


def _name(operand):
    if operand is None:
        return ""
    return (operand if isinstance(operand, Tensor) else op.Constant(value=_array(operand))).name


def _array(literal):
    array = np.asarray(literal)
    is_python_float = array.dtype == np.float64 and not isinstance(literal, np.ndarray | np.generic)
    return array.astype("float32" if array.size else "int64") if is_python_float else array


def _graph(build, inputs):
    _open_graphs.append(nodes := [])
    try:
        made = build(*(Tensor(port.name) for port in inputs))
        # Each output needs a node of its own.
        results = [op.Identity(result) for result in (made if isinstance(made, list | tuple) else [made])]
    finally:
        _open_graphs.pop()
    return helper.make_graph(nodes, "graph", inputs, [helper.make_empty_tensor_value_info(r.name) for r in results])


class _Ops:
    """`op.Name(operands, attribute=value)`. Python's floats become float32, and its ints int64."""

    def __getattr__(self, name):
        def build(*operands, outputs=1, **attrs):
            results = [Tensor() for _ in range(outputs)]
            attrs = {key: numpy_helper.from_array(v) if isinstance(v, np.ndarray) else v for key, v in attrs.items()}
            node = helper.make_node(name, list(map(_name, operands)), [result.name for result in results], **attrs)
            _open_graphs[0 if name == "Constant" else -1].append(node)
            return results[0] if outputs == 1 else results

        return build

    def cast(self, x, dtype):
        return self.Cast(x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def size(self, x, axis):
        """The size of an axis, as a vector of one item."""
        return self.Gather(self.Shape(x), [axis])

    def vector(self, *items):
        return self.Concat(*(item if isinstance(item, Tensor) else [item] for item in items), axis=0)

    def If(self, condition, then, otherwise):
        branches = {"then_branch": _graph(then, []), "else_branch": _graph(otherwise, [])}
        return self.__getattr__("If")(condition, outputs=len(branches["then_branch"].output), **branches)

    def Loop(self, trips, body, *state, condition=True, grows=False, goes_on=None):
        """`body(index, *state)` returns the next state, and then any values to stack. Unless the state `grows`, it
        keeps its shapes. `goes_on` gives the next condition from what the body returned."""

        def trip(index, going, *values):
            made = body(index, *values)
            return [goes_on(*made) if goes_on else going, *(made if isinstance(made, list | tuple) else [made])]

        counters = [helper.make_tensor_value_info(Tensor().name, t, []) for t in (TensorProto.INT64, TensorProto.BOOL)]
        graph = _graph(trip, [*counters, *(helper.make_empty_tensor_value_info(Tensor().name) for _ in state)])
        count, note = len(graph.output) - 1, "grows" if grows else ""
        return self.__getattr__("Loop")(trips, condition, *state, outputs=count, body=graph, doc_string=note)


op = _Ops()


def build_model(formula, inputs, opset=23):
    """`inputs` maps each parameter of `formula` to its element type and shape, in which a string names an axis."""
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
        for name, (dtype, shape) in inputs.items()
    ]
    graph = _graph(lambda *tensors: formula(**dict(zip(inputs, tensors))), ports)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8 if opset < 19 else 11)
    model = shape_inference.infer_shapes(model, strict_mode=True)
    while _declare_state(model.graph, {}):
        model = shape_inference.infer_shapes(model, strict_mode=True)
    return model


def _declare_state(graph, outer):
    """ONNX infers no shapes for a loop's state, so they are copied from the first trip's. Returns whether any was."""
    ports = outer | {port.name: port for port in (*graph.input, *graph.value_info)}
    is_changed = False
    for node in graph.node:
        for body in (attribute.g for attribute in node.attribute if attribute.HasField("g")):
            for first, argument, result in zip(node.input[2:], body.input[2:], node.output):
                known = ports[first].type.tensor_type
                if known.HasField("shape") and not argument.type.tensor_type.HasField("shape"):
                    shape = [None if node.doc_string else d.dim_param or d.dim_value for d in known.shape.dim]
                    argument.type.CopyFrom(helper.make_tensor_type_proto(known.elem_type, shape))
                    ports[result].type.CopyFrom(argument.type)
                    is_changed = True
            is_changed |= _declare_state(body, ports)
    return is_changed
