"""How the windows of convolutions and pools slide along an axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from p2o.dialects.onnx.inference.sizes import function_of, never_negative
from p2o.passes.builder import Builder, Dim, Value
from p2o.support.diagnostics import Refusal


class Window(NamedTuple):
    size: Dim
    """Of the axis, without its padding."""
    kernel: Dim
    stride: int
    dilation: int
    before: Dim
    after: Dim

    @property
    def reach(self) -> Dim:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def slack(self) -> Dim:
        """How far it can move. Negative if the padded axis is shorter than the window."""
        return self.size + self.before + self.after - self.reach

    @property
    def places(self) -> Dim:
        """How many places it stops at, by ONNX's rule."""
        return self.slack // self.stride + 1

    @property
    def most_overhang(self) -> int:
        """How far it may stick out and still count as one window, since Paddle rounds a negative slack towards zero."""
        if isinstance(self.slack, int):
            return -self.slack if -self.stride < self.slack < 0 else 0
        if never_negative(self.slack) or not self.has_fixed_padding:  # SAME pads as far as is needed.
            return 0
        least = self._replace(size=1).slack
        return min(max(-least, 0), self.stride - 1) if isinstance(least, int) else self.stride - 1

    def paddle_places(self, onnx: Builder) -> Value:
        """How many places it stops at by Paddle's rule, as a vector of one."""
        always_has_one = self.most_overhang == -self._replace(size=1).slack
        least = 1 if always_has_one else onnx.Min(onnx.vector([self.slack + self.stride]), 1)
        return onnx.Max(onnx.vector([self.places]), least)

    def offsets(self, onnx: Builder) -> Value:
        """A column of the places of the taps."""
        return onnx.unsqueeze(onnx.arange(self.kernel) * self.dilation, 1)

    @property
    def transposed_size(self) -> Dim:
        """The least size of what a transposed convolution makes of the axis."""
        return (self.size - 1) * self.stride + self.reach - self.before - self.after

    @property
    def has_fixed_padding(self) -> bool:
        return isinstance(self.before, int) and isinstance(self.after, int)


def slide(
    sizes: Sequence[Dim],
    kernel: Sequence[Dim],
    strides: Sequence[int],
    paddings: Sequence[int],
    algorithm: str = "EXPLICIT",
    dilations: Sequence[int] | None = None,
) -> list[Window]:
    """A window for each axis. `paddings` has one item an axis, or a pair. Paddle's SAME drops the dilations."""
    rank = len(sizes)
    if algorithm not in ("EXPLICIT", "SAME", "VALID"):
        raise Refusal(f"has the padding algorithm '{algorithm}', which is not EXPLICIT, SAME or VALID")
    if algorithm != "EXPLICIT":
        paddings = [0] * rank
    if len(kernel) != rank or len(strides) != rank or len(paddings) not in (rank, 2 * rank) or min(strides) < 1:
        raise Refusal(f"needs a kernel size, a positive stride and a padding for each of its {rank} spatial axes")
    pairs = zip(paddings, paddings) if len(paddings) == rank else zip(paddings[::2], paddings[1::2])
    axes = zip(sizes, kernel, strides, dilations or [1] * rank, pairs, strict=True)
    windows = [Window(size, length, stride, dilation, *pair) for size, length, stride, dilation, pair in axes]
    return list(map(_padded_same, windows)) if algorithm == "SAME" else windows


def _padded_same(window: Window) -> Window:
    kernel, stride = int(window.kernel), window.stride
    total = 0 if kernel == 1 else kernel - 1 - (window.size - 1) % stride
    if kernel < stride:  # The second factor is 0 where the total is negative, and 1 elsewhere.
        total = total * ((total + stride) // stride)
    return window._replace(dilation=1, before=total // 2, after=total - total // 2)


def onnx_pads(windows: Sequence[Window]) -> list[Dim]:
    return [*(window.before for window in windows), *(window.after for window in windows)]


def kernel_shape(windows: Sequence[Window]) -> list[Dim] | None:
    """None if a convolution has to read it from its weight at run time."""
    return [w.kernel for w in windows] if all(isinstance(w.kernel, int) for w in windows) else None


def window_attributes(windows: Sequence[Window]) -> dict[str, Any] | None:
    """The attributes that ONNX's convolutions and pools share, if they can spell the padding."""
    attrs = {"kernel_shape": kernel_shape(windows), "strides": [window.stride for window in windows]}
    if all(window.has_fixed_padding for window in windows):
        return {**attrs, "pads": onnx_pads(windows)}
    # Runtimes disagree about SAME where the windows leave gaps.
    if all(int(window.kernel) >= window.stride and window == _padded_same(window) for window in windows):
        return {**attrs, "auto_pad": "SAME_UPPER"}
    return None


def pad_spatial(onnx: Builder, x: Value, windows: Sequence[Window]) -> Value:
    """Surrounds the axes after the channels with zeros."""
    pads, rank = onnx_pads(windows), len(windows)
    return x if all(pad == 0 for pad in pads) else onnx.Pad(x, [0, 0, *pads[:rank], 0, 0, *pads[rank:]])


def with_overhangs(onnx: Builder, x: Value, windows: Sequence[Window]) -> tuple[Value, list[Window]]:
    """Adds zeros under a window that sticks out, so that ONNX's rule counts it as Paddle's does."""
    fitted, extras = list(windows), list[Dim | Value]()
    for index, window in enumerate(windows):
        extra: Dim | Value = 0
        if isinstance(window.slack, int):
            fitted[index] = window._replace(after=window.after + window.most_overhang)
        elif window.most_overhang:
            overhang = onnx.vector([-window.slack])
            extra = onnx.Where(overhang < window.stride, onnx.Max(overhang, 0), 0)
        extras.append(extra)
    if all(extra == 0 for extra in extras):
        return x, fitted
    sizes = [w.size if extra == 0 else function_of("overhung", *w) for w, extra in zip(windows, extras)]
    x = onnx.Pad(x, [*[0] * (x.rank + 2), *extras]).assume([None, None, *sizes])
    return x, [window._replace(size=size) for window, size in zip(fitted, sizes)]


def gather_taps(onnx: Builder, x: Value, indices: Sequence[Value]) -> Value:
    """For each spatial axis, `indices` has a row for each tap. The result is [batch, channels, *taps, *windows]."""
    for axis, rows in enumerate(indices):
        x = onnx.Gather(x, rows, axis=2 + 2 * axis)
    return onnx.transpose(x, [0, 1, *range(2, x.rank, 2), *range(3, x.rank, 2)])


def patches(onnx: Builder, x: Value, windows: Sequence[Window]) -> Value:
    """What each tap of each window sees, laid out as by `gather_taps`."""
    indices = [onnx.arange(window.places) * window.stride + window.offsets(onnx) for window in windows]
    return gather_taps(onnx, pad_spatial(onnx, x, windows), indices)
