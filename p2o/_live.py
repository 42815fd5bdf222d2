"""Converts a live Paddle layer, by way of the files that Paddle saves for it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

from p2o._api import Conversion, convert
from p2o.comparison import Tolerance, compare
from p2o.runtime.eager import Incomparable, run_both
from p2o.runtime.inputs import describe_feed
from p2o.runtime.op_kinds import is_random
from p2o.runtime.originals import load_reference
from p2o.support.diagnostics import Diagnostic, P2OError, StrPath, collected_warnings, warn
from p2o.support.extras import require

_TIMEOUT = 120.0
"""In seconds. A loop may never end on seeded inputs."""
_PRUNING = {"output_spec", "input_names_after_prune"}
"""With these, the saved model is meant to be only a part of the live one."""


def export(
    layer: Any,
    output: StrPath | BinaryIO,
    input_spec: Sequence[Any] | None = None,
    *,
    output_spec: Sequence[Any] | None = None,
    save_options: Mapping[str, Any] = {},
    verify: bool = True,
    example_inputs: Mapping[str, Any] = {},
    **options: Any,
) -> Conversion:
    """Converts a layer or function as it runs in evaluation mode. The specs and `save_options` are `paddle.jit.save`'s.

    With `verify`, a saved model that gives other results than the live one is refused. They are compared on
    `example_inputs`, and the inputs that it lacks are seeded. The other options are those of `convert`.
    If Paddle can't save the layer, its own exception comes through.
    """
    require("paddle", purpose="exporting a layer")
    import paddle

    name, is_layer = getattr(layer, "__name__", type(layer).__name__), isinstance(layer, paddle.nn.Layer)
    if not is_layer and not isinstance(layer, paddle.jit.dy2static.program_translator.StaticFunction):
        layer = paddle.jit.to_static(layer, input_spec=input_spec, full_graph=True)
    save_options = {**save_options, **({"output_spec": output_spec} if output_spec else {})}
    with tempfile.TemporaryDirectory(prefix="p2o-", ignore_cleanup_errors=True) as folder:
        prefix = os.path.join(folder, "inference")
        with _evaluating(layer.sublayers(include_self=True) if is_layer else []):
            paddle.jit.save(layer, prefix, input_spec, **save_options)
            if verify and not save_options.keys() & _PRUNING:
                with _calling(f"{prefix}.json", name):
                    specs = input_spec or getattr(layer.forward if is_layer else layer, "_input_spec", None)
                    _compare_with_saved(layer, specs, folder, example_inputs)
        with _calling(f"{prefix}.json", name):
            return convert(folder, output, **options)


def _compare_with_saved(layer: Any, specs: Any, folder: str, inputs: Mapping[str, Any]) -> None:
    """Raises if they differ, and warns if they can't be compared. A random model has no one result to compare."""
    reference = load_reference(folder, timeout=_TIMEOUT)
    if any(map(is_random, reference.module.walk())):
        return
    try:
        feed, saved, live = run_both(layer, specs, reference, inputs)
    except Incomparable as reason:
        advice = "give example_inputs, or pass verify=False"
        warn(Diagnostic(f"the saved model was not compared with the live one: {reason}; {advice}", reference.path))
        return
    for index, (got, want) in enumerate(zip(saved, live)):
        # Paddle's two modes give some results another type, or the shape [1] for [].
        got = got.astype(want.dtype).reshape(want.shape) if got.size == want.size else got
        if not (difference := compare(got, want, Tolerance())).passed:
            raise P2OError(
                f"paddle.jit.save changed what it computes: on {describe_feed(feed)}, output {index} is {difference}. "
                "A usual cause is a write through a view, as in `row = x[0]; row[1] = 5`; write `x[0, 1] = 5`. "
                "If the saved model is meant to differ, pass verify=False",
                file=reference.path,
            )


@contextmanager
def _evaluating(layers: Sequence[Any]) -> Iterator[None]:
    """Each layer gets its own mode back, so one that is frozen inside a training model stays frozen."""
    modes = [layer.training for layer in layers]
    try:
        for layer in layers:
            layer.training = False
        yield
    finally:
        for layer, mode in zip(layers, modes):
            layer.training = mode


@contextmanager
def _calling(file: str, name: str) -> Iterator[None]:
    """Diagnostics name the layer, not the temporary file."""
    try:
        with collected_warnings() as warnings:
            yield
    except P2OError as error:
        error.diagnostics = [d._replace(file=name) if d.file == file else d for d in error.diagnostics]
        raise
    for warning in warnings:
        warn(warning._replace(file=name))
