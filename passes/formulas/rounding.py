"""Ways of rounding that ONNX lacks, and ways to keep a runtime from rounding in its own."""

from __future__ import annotations

from p2o.passes.builder import Builder, Value


def round_half_away(onnx: Builder, x: Value) -> Value:
    """C's `round`. ONNX's Round takes halves to the even number."""
    size = onnx.Abs(x)
    whole = onnx.Floor(size)
    return onnx.Sign(x) * onnx.Where(size - whole < 0.5, whole, whole + 1)


def barrier(onnx: Builder, x: Value) -> Value:
    """The same numbers, through an op that runtimes neither remove nor fuse across. A Transpose may move past it."""
    return onnx.Max(x, x)


def _halves(onnx: Builder, x: Value) -> tuple[Value, Value]:
    """Veltkamp's split of a float32 into two of 12 bits, whose products are exact."""
    scaled = barrier(onnx, x * 4097)
    high = scaled - barrier(onnx, scaled - x)
    return high, x - high


def less_product(onnx: Builder, a: Value, b: Value, c: Value) -> Value:
    """`a - b * c` in float32, without rounding the product. It must be near `a`, as in Dekker's division."""
    (b_high, b_low), (c_high, c_low) = _halves(onnx, b), _halves(onnx, c)
    return a - b_high * c_high - b_high * c_low - b_low * c_high - b_low * c_low
