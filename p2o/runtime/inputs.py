"""Inputs for a model: read from the user's files, or drawn from a seed."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from p2o.dialects.core.dtypes import Array
from p2o.runtime.tensors import DeviceArray, Spec, Tensor, TensorError, Tensors, format_type
from p2o.support.diagnostics import P2OError, StrPath
from p2o.support.output_files import output_file

Feed = dict[str, Array]

DEFAULT_SEED = 20260412
MOST_SEEDED_ELEMENTS = 1 << 28
"""In all the inputs that are made up for one run."""


def _load(path: StrPath) -> Array | Feed:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            return {name: np.asarray(loaded[name]) for name in loaded.files}
    except OSError as error:
        raise P2OError(f"can't be read: {error.strerror or error}", file=path) from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile):
        raise P2OError("this is not a whole NumPy file of numbers; write it with numpy.save", file=path) from None


def load_array(path: StrPath) -> Array:
    if isinstance(loaded := _load(path), dict):
        raise P2OError("this is an .npz archive, but one array is needed; write it with numpy.save", file=path)
    return loaded


def load_arrays(path: StrPath) -> Feed:
    if not isinstance(loaded := _load(path), dict):
        raise P2OError("this is one array, but named arrays are needed; write them with numpy.savez", file=path)
    return loaded


def save_arrays(path: StrPath, arrays: Mapping[str, Array]) -> None:
    """Writes an .npz file. `numpy.savez` would take an array named `file` for its own argument."""
    with output_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array.astype(str) if array.dtype.hasobject else array)


def describe_feed(feed: Mapping[str, Array | DeviceArray]) -> str:
    return ", ".join(f"'{name}' {format_type(a.dtype, a.shape)}" for name, a in feed.items()) or "no inputs"


def spec_named(specs: Sequence[Spec], name: str) -> Spec:
    return Tensors("input", map(Tensor, specs))[name].spec


def conform(specs: Sequence[Spec], given: Mapping[str, ArrayLike]) -> Feed:
    """The user's arrays in the dtypes that the model takes."""
    return {name: spec_named(specs, name).convert(values) for name, values in given.items()}


def with_shapes(specs: Sequence[Spec], shapes: Mapping[str, Sequence[int]]) -> list[Spec]:
    for name, shape in shapes.items():
        if not (spec := spec_named(specs, name)).admits(tuple(shape)):
            raise TensorError(f"'{name}' expects {spec}, not the shape {list(shape)}")
    return [spec._replace(shape=tuple(shapes[spec.name])) if spec.name in shapes else spec for spec in specs]


class Sizes(NamedTuple):
    """What dynamic axes are filled with."""

    batch: int
    height: int
    width: int
    other: int

    def shape_of(self, spec: Spec) -> tuple[int, ...]:
        roles = zip(spec.shape or (), _roles(spec))
        return tuple(size if isinstance(size, int) else getattr(self, role) for size, role in roles)

    def fitted_to(self, spec: Spec, shape: Sequence[int]) -> Sizes:
        """These sizes, but for those that an input of this shape settles."""
        roles = zip(spec.shape or (), _roles(spec), shape)
        return self._replace(**{role: size for declared, role, size in roles if not isinstance(declared, int)})


def _roles(spec: Spec) -> tuple[str, ...]:
    shape = spec.shape or ()
    if len(shape) != 4:
        return ("batch", *["other"] * len(shape))
    channels_last = shape[1] not in (1, 3, 4) and shape[3] in (1, 3, 4)
    return ("batch", "height", "width", "other") if channels_last else ("batch", "other", "height", "width")


# Detectors halve an image five times, and need enough anchors for their top-k. The later sizes are for models that
# declare an axis dynamic but take one size only, or that need their axes to be equal.
_SIZES = [
    Sizes(1, 224, 224, 8),
    Sizes(2, 256, 320, 13),
    Sizes(1, 256, 320, 13),
    Sizes(1, 640, 640, 64),
    Sizes(1, 32, 32, 1),
    Sizes(1, 28, 28, 3),
    Sizes(2, 28, 28, 3),
    Sizes(8, 8, 8, 8),
    Sizes(13, 13, 13, 13),
]
# An integer may be an index, a length or a divisor.
_INTEGER_RANGES = [(1, 2), (1, 1), (0, 0)]


def image_facts(spec: Spec, shapes: Mapping[str, tuple[int, ...]], specs: Sequence[Spec]) -> Array | None:
    """The value of an input in which a detector is told about its image, if `spec` is one."""
    shape = shapes[spec.name]
    if spec.name == "scale_factor":
        return np.ones(shape, spec.dtype)
    image = next((other for other in specs if len(other.shape or ()) == 4), None)
    if spec.name not in ("im_shape", "im_info", "im_size") or image is None or shape[-1:] not in ((2,), (3,)):
        return None
    sizes = dict(zip(_roles(image), shapes[image.name]))
    return np.full(shape, (sizes["height"], sizes["width"], 1)[: shape[-1]], spec.dtype)


def seeded_feeds(
    specs: Sequence[Spec], seed: int, given: Mapping[str, Array], index_limits: Mapping[str, int]
) -> Iterator[list[Feed]]:
    """For each set of shapes, the feeds to try until the model takes one. The likeliest come first.

    `index_limits` has, for each input that is an index, a bound for its values.
    """
    seen: list[dict[str, tuple[int, ...]]] = []
    for sizes in (*_SIZES, _like_the_fixed(specs)):
        for spec in specs:
            sizes = sizes.fitted_to(spec, given[spec.name].shape) if spec.name in given else sizes
        shapes = {s.name: given[s.name].shape if s.name in given else sizes.shape_of(s) for s in specs}
        if sum(math.prod(filter(None, shapes[name])) for name in shapes.keys() - given.keys()) > MOST_SEEDED_ELEMENTS:
            if seen:
                continue
            raise TensorError(f"seeded inputs may have {MOST_SEEDED_ELEMENTS:,} elements, and these would have more")
        if shapes not in seen:
            seen.append(shapes)
            feeds = [_draw_feed(specs, shapes, seed, given, index_limits, bounds) for bounds in _INTEGER_RANGES]
            same = all(array.tobytes() == feeds[-1][name].tobytes() for name, array in feeds[0].items())
            yield feeds[:1] if same else feeds


def _like_the_fixed(specs: Sequence[Spec]) -> Sizes:
    """A dynamic axis may have to equal one that another input has fixed."""
    axes = (axis for spec in reversed(specs) for axis in zip(_roles(spec), spec.shape or ()))
    return _SIZES[0]._replace(**{role: size for role, size in axes if isinstance(size, int)})


def _draw_feed(
    specs: Sequence[Spec],
    shapes: Mapping[str, tuple[int, ...]],
    seed: int,
    given: Mapping[str, Array],
    index_limits: Mapping[str, int],
    integer_range: tuple[int, int],
) -> Feed:
    rng, feed = np.random.default_rng(seed), {}
    for spec in specs:
        name, shape, dtype = spec.name, shapes[spec.name], np.dtype(spec.dtype)
        values: Array | None = given.get(name, image_facts(spec, shapes, specs))
        if values is not None:
            pass
        elif dtype.kind == "b":
            values = rng.random(shape) < 0.5
        elif dtype.kind not in "iu":
            values = rng.standard_normal(shape)
        elif "mask" in name:
            values = np.ones(shape)
        elif name in index_limits or dtype == np.uint8:
            values = rng.integers(min(index_limits.get(name, 256), np.iinfo(dtype.name).max + 1), size=shape)
        else:
            values = rng.integers(*integer_range, size=shape, endpoint=True)
        feed[name] = np.asarray(values, dtype)
    return feed
