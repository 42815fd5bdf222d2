"""Runs a live Paddle layer beside the program that was saved for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import ArrayLike

from p2o.dialects import functions
from p2o.dialects.core.dtypes import Array
from p2o.passes.prepare.state import written_weights
from p2o.runtime.inputs import DEFAULT_SEED, Feed, conform, describe_feed, seeded_feeds
from p2o.runtime.reference import Reference
from p2o.runtime.signatures import index_limits, input_specs
from p2o.support.worker import WorkerError, summarize


class Incomparable(Exception):
    """Why the live layer and the saved program can't be run on the same inputs."""


def run_both(
    layer: Any, specs: Any, reference: Reference, inputs: Mapping[str, ArrayLike]
) -> tuple[Feed, list[Array], list[Array]]:
    """The inputs, which are seeded unless given, then the saved program's outputs and the live layer's."""
    feed, saved = _first_run(reference, inputs)
    with _undoing_writes(layer, reference):
        return feed, saved, _run_eagerly(layer, specs, feed, len(saved))


def _first_run(reference: Reference, inputs: Mapping[str, ArrayLike]) -> tuple[Feed, list[Array]]:
    """The saved program runs first, in a child process, so the live layer gets only inputs that are safe."""
    function, reason = functions.entry_function(reference.module), ""
    specs = input_specs(function)
    for feeds in seeded_feeds(specs, DEFAULT_SEED, conform(specs, inputs), index_limits(function)):
        for feed in feeds:
            try:
                return feed, reference.run(feed).outputs
            except WorkerError as error:
                reason = reason or f"it doesn't run on {describe_feed(feed)} ({summarize(error)})"
                if error.hung:
                    raise Incomparable(reason) from None
    raise Incomparable(reason)


def _run_eagerly(layer: Any, specs: Any, feed: Feed, output_count: int) -> list[Array]:
    import paddle

    def is_tensor(item: object) -> bool:
        return isinstance(item, paddle.static.InputSpec | paddle.Tensor)

    flat = paddle.utils.flatten(specs or [])
    if specs and sum(map(is_tensor, flat)) != len(feed):
        raise Incomparable("it has other inputs than input_spec lists")
    tensors = map(paddle.to_tensor, feed.values())
    arguments = (
        paddle.utils.pack_sequence_as(specs, [next(tensors) if is_tensor(i) else i for i in flat]) if specs else tensors
    )
    try:
        with paddle.no_grad(), _eager_mode():
            results = layer(*arguments)
    except Exception as error:  # It is the user's code.
        raise Incomparable(f"in eager mode it raises {type(error).__name__} ({summarize(error)})") from None
    outputs = [result.numpy() for result in paddle.utils.flatten(results) if isinstance(result, paddle.Tensor)]
    if len(outputs) != output_count:
        raise Incomparable(f"in eager mode it returns {len(outputs)} tensors, not {output_count}")
    return outputs


@contextmanager
def _eager_mode() -> Iterator[None]:
    """Also for the functions that `paddle.jit.to_static` has wrapped."""
    import paddle

    was_enabled = paddle.jit.dy2static.program_translator.ProgramTranslator().enable_to_static
    paddle.jit.enable_to_static(False)
    try:
        yield
    finally:
        paddle.jit.enable_to_static(was_enabled)


@contextmanager
def _undoing_writes(layer: Any, reference: Reference) -> Iterator[None]:
    """A layer that keeps state is left as it was found."""
    body = functions.entry_function(reference.module).body.block
    written = {weight.attrs()["name"] for weight in written_weights(body)}
    layers: Sequence[Any] = layer.sublayers(include_self=True) if hasattr(layer, "sublayers") else []
    if written and not layers:
        raise Incomparable("running it would change the tensors that it keeps")
    buffers = [(own, dict(own._buffers)) for own in layers]
    changing = [*layer.buffers(), *(p for p in layer.parameters() if p.name in written)] if layers else []
    values = [(tensor, tensor.numpy()) for tensor in changing]
    try:
        yield
    finally:
        for own, before in buffers:
            own._buffers.update(before)
        for tensor, array in values:
            tensor.set_value(array)
