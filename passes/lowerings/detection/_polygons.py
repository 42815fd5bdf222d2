"""The overlap of polygons, such as rotated boxes. A polygon is x1, y1, x2, y2, ... on the last axis."""

from __future__ import annotations

from typing import NamedTuple

from p2o.passes.builder import Builder, Value

_NOISE = 1e-5
"""The share of two polygons' size up to which rounding can fake an overlap or a crossing."""


class Polygons(NamedTuple):
    """Each field is [groups, count, corners]. An edge leads from (x, y) to the next corner."""

    x: Value
    y: Value
    next_x: Value
    next_y: Value

    @staticmethod
    def of(onnx: Builder, coordinates: Value) -> Polygons:
        width = int(coordinates.shape[-1])
        places = ([(start + step) % width for step in range(0, width, 2)] for start in range(4))
        return Polygons(*(onnx.Gather(coordinates, indices, axis=2) for indices in places))

    def area(self, onnx: Builder) -> Value:
        """[groups, count], by the shoelace formula. Heights count from the first corner, which keeps their digits."""
        base = onnx.slice(self.y, 2, 0, 1)
        strips = (self.next_x - self.x) * ((self.y - base) + (self.next_y - base))
        return onnx.Abs(onnx.ReduceSum(strips, [2], keepdims=False)) * 0.5

    def height_at(self, onnx: Builder, x: Value, base: Value) -> Value:
        """Of each edge above `base`. Beyond its ends, an edge keeps their heights."""
        run = self.next_x - self.x
        share = onnx.Clip((x - self.x) / onnx.Where(onnx.Equal(run, 0), 1, run), 0, 1)
        return (self.y - base) + share * (self.next_y - self.y)

    def spread(self, onnx: Builder, axis: int) -> Polygons:
        """With a new axis, along which its edges meet those of another."""
        return Polygons(*(onnx.unsqueeze(part, axis) for part in self))


def _shared_area(onnx: Builder, first: Polygons, second: Polygons) -> Value:
    """The area between each edge of one and each edge of the other, signed by their directions, sums to twice this.

    That holds for any polygons that don't cross themselves, convex or not, and needs no clipping.
    """
    a, b = first.spread(onnx, 3), second.spread(onnx, 2)
    left = onnx.Max(onnx.Min(a.x, a.next_x), onnx.Min(b.x, b.next_x))
    right = onnx.Min(onnx.Max(a.x, a.next_x), onnx.Max(b.x, b.next_x))
    base = onnx.slice(b.y, 3, 0, 1)
    start, end = (a.height_at(onnx, x, base) - b.height_at(onnx, x, base) for x in (left, right))
    # The mean distance between two edges is that of a trapezoid, less a correction where they cross.
    both = onnx.Abs(start) + onnx.Abs(end)
    distance = both * 0.5 + onnx.Where(start * end < 0, start * end / both, 0)
    direction = onnx.Sign(a.next_x - a.x) * onnx.Sign(b.next_x - b.x)
    return onnx.Abs(onnx.ReduceSum(direction * onnx.Relu(right - left) * distance, [2, 3], keepdims=False)) * 0.5


def polygon_overlap(onnx: Builder, every: Polygons, chosen: Value) -> Value:
    """Intersection over union, [groups, count], with the polygon of each group that `chosen`, [groups, 1], names."""
    one = Polygons(*(onnx.unsqueeze(onnx.GatherND(part, chosen, batch_dims=1), 1) for part in every))
    areas, area, shared = every.area(onnx), one.area(onnx), _shared_area(onnx, every, one)
    is_above = onnx.ReduceMin(every.y, [2], keepdims=False) >= onnx.ReduceMax(one.y, [2], keepdims=False)
    is_below = onnx.ReduceMax(every.y, [2], keepdims=False) <= onnx.ReduceMin(one.y, [2], keepdims=False)
    is_apart = is_above | is_below | (shared <= (areas + area) * _NOISE) | (onnx.Min(areas, area) <= 0)
    return onnx.Where(is_apart, 0, shared / (areas + area - shared))


def guard_simple(onnx: Builder, polygons: Polygons, is_candidate: Value) -> None:
    """Stops at a candidate that crosses itself, whose parts Paddle counts by another rule."""
    a, b = polygons.spread(onnx, 3), polygons.spread(onnx, 2)
    run, rise = a.next_x - a.x, a.next_y - a.y
    extent = onnx.ReduceMax(run * run + rise * rise, [2, 3])
    # Twice the signed area between an edge and each end of another says on which side that end lies.
    start, end = (run * (y - a.y) - rise * (x - a.x) for x, y in ((b.x, b.y), (b.next_x, b.next_y)))
    straddles = (start * end < 0) & (onnx.Min(onnx.Abs(start), onnx.Abs(end)) > extent * _NOISE)
    crosses = straddles & onnx.transpose(straddles, [0, 1, 3, 2])
    onnx.guard(~(crosses & onnx.unsqueeze(is_candidate, 2, 3)), "got a polygon that crosses itself")
