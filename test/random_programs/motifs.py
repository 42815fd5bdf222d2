"""The pieces that programs are made of.

A motif gets the shape of `x`, with None for each dynamic axis. It returns a Python expression in `x`, or None if the
shape doesn't suit it. Most come close to what a rule matches, on one side of its precondition or the other.
"""

import math

MOTIFS = []


def motif(frequency):
    def register(function):
        MOTIFS.extend([function] * frequency)
        return function

    return register


def weight(rng, *shape):
    return f"weight({rng.randrange(1000)}, {list(shape)})"


def any_axis(rng, dims):
    return rng.randrange(len(dims))


def dynamic_axis(rng, dims):
    return rng.choice([axis for axis, dim in enumerate(dims) if dim is None] or range(len(dims)))


def at(axis, index):
    return f"[{':, ' * axis}{index}]"


@motif(8)
def affine(rng, dims):
    """A constant along the channels, along another axis, or with more axes than `x`."""
    axis = rng.choice([1, len(dims) - 1, any_axis(rng, dims), None])
    shape = [(dim or 1) if index == axis else 1 for index, dim in enumerate(dims)][rng.choice([0, axis or 0]) :]
    c = weight(rng, *rng.choices([shape, [1] * len(dims) + [1]], [9, 1])[0])
    forms = [f"x * {c}", f"{c} + x", f"x - {c}", f"{c} - x", f"x / ({c}.abs() + 0.5)", f"x * {c} + 1.5"]
    return rng.choice([*forms, "x * 0.5 + 1", "1 - x", "x * 4 * 0.3", "x * 0 + 1", "x * 1 + 0"])


@motif(2)
def batch_norm(rng, dims):
    layout = rng.choice(["NCHW", "NCHW", "NHWC"])
    if not 2 <= len(dims) <= 4 or not (channels := dims[1 if layout == "NCHW" else -1]):
        return None
    mean, variance, gain, bias = (weight(rng, channels) for _ in range(4))
    return f"F.batch_norm(x, {mean}, {variance}.abs() + 0.1, {gain}, {bias}, data_format='{layout}')"


def _convolution(rng, dims, x="x", *, outputs=None, kernel=None, options=None):
    groups = rng.choice([count for count in (1, 1, 2, dims[1]) if dims[1] % count == 0]) if outputs is None else 1
    outputs, kernel = outputs or groups * rng.choice([1, 2, 3]), kernel or rng.choice([1, 1, 2, 3])
    options = options or f"stride={rng.choice([1, 1, 2])}, padding={rng.choice([0, 0, 1, 2, 'SAME'])!r}"
    w = weight(rng, outputs, dims[1] // groups, *[kernel] * (len(dims) - 2))
    return f"F.conv{len(dims) - 2}d({x}, {w}, {rng.choice([None, weight(rng, outputs)])}, {options}, groups={groups})"


def _is_image(dims):
    return len(dims) in (3, 4) and dims[1] is not None


@motif(8)
def convolution(rng, dims):
    if not _is_image(dims):
        return None
    pads, layout = [rng.choice([0, 1, 2]) for _ in dims[2:] * 2], "NCL" if len(dims) == 3 else "NCHW"
    padded = f"F.pad(x, {pads}, value={rng.choice([0.0, 0.0, 1.0])}, data_format='{layout}')"
    plain = _convolution(rng, dims, rng.choice(["x", "x", "x", padded]))
    cropped = _convolution(rng, dims, options="padding=1") + at(len(dims) - 1, rng.choice(["1:", "1:", "2:", ":-1"]))
    branches = (_convolution(rng, dims, outputs=2, kernel=size, options=f"padding={size // 2}") for size in (3, 1))
    transposed = f"F.conv{len(dims) - 2}d_transpose(x, {weight(rng, dims[1], 2, *[2] * len(dims[2:]))}, stride=2)"
    return rng.choice([plain, plain, plain, cropped, " + ".join(branches), transposed])


@motif(6)
def linear(rng, dims):
    if not dims[-1]:
        return None
    width = rng.choice([1, 4, 6])
    w, bias = weight(rng, dims[-1], width), weight(rng, width)
    return rng.choice([f"F.linear(x, {w}, {bias})", f"x @ {w}", f"x @ {weight(rng, dims[-1])}"])


@motif(8)
def reshapes(rng, dims):
    """They meet empty tensors, counts that don't divide, and squeezed axes that are 1 on some inputs only."""
    first, last = sorted((any_axis(rng, dims), any_axis(rng, dims)))
    sizes = [f"size(x, {axis})" for axis in range(len(dims))]
    fixed = math.prod(dim or 1 for dim in dims[first:])
    inner = [
        f"x.flatten({first}, {last})",
        f"x.unsqueeze({first})",
        f"x.squeeze({dynamic_axis(rng, dims)})",
        f"x.reshape([-1, {rng.choice([2, 3, fixed])}])",
        f"x.reshape({[0] * first + [-1]})",
        f"x.reshape([{', '.join(rng.sample(sizes, len(sizes)))}])",
    ]
    outer = ["", "", ".unsqueeze(-2)", ".unsqueeze(0)", ".flatten()", ".flatten(-1)", ".reshape(paddle.shape(x))"]
    return rng.choice(inner) + rng.choice(outer)


@motif(4)
def transposes(rng, dims):
    perm = rng.sample(range(len(dims)), len(dims))
    back = rng.choice([[perm.index(axis) for axis in range(len(dims))], rng.sample(perm, len(perm))])
    y, last = f"x.transpose({perm})", dims[perm[-1]] or 1
    between = [f"F.relu({y})", f"({y} * {weight(rng, last)})", f"paddle.concat([{y}, {y}.sin()], {perm[0]})"]
    products = [f"{y} @ {weight(rng, last)}", f"{y}.cast('float64').cast('float32') @ {weight(rng, last, 2)}"]
    return rng.choice([y, *(f"{middle}.transpose({back})" for middle in between), *products])


@motif(5)
def picking(rng, dims):
    """Some indices are in range on some inputs only."""
    axis = dynamic_axis(rng, dims) if rng.random() < 0.5 else any_axis(rng, dims)
    n, stack = f"size(x, {axis})", f"paddle.stack([x.sin(), x, x.cos()], {axis})"
    index = rng.choice(["0", "-1", "2", "1:", ":", "::-1", "-2:", f":{n} // 2", f"{n} - 2:"])
    rows = rng.choice([f"{n} - 1, -1, -1", f"0, {n}, 2", f"0, {n} - 2", "0, 2"])
    forms = [
        f"x{at(axis, index)}",
        f"x{at(axis, index)}{at(0, '1:')}",
        f"paddle.gather(x, paddle.arange({rows}, dtype='int64'), {axis})",
        f"{stack}{at(axis, rng.choice([0, 1, -1]))}",
        f"{stack}.flatten({axis}, {axis + 1})",
        f"paddle.concat([paddle.concat([x, x{at(axis, ':0')}], {axis}), x.sin()], {rng.choice([axis, -1])})",
    ]
    return rng.choice(forms)


@motif(3)
def reductions(rng, dims):
    axis, other = any_axis(rng, dims), any_axis(rng, dims)
    name = rng.choice(["sum", "mean", "max"])
    kept = f"x.{name}({axis}, keepdim=True)"
    forms = [f"{kept}.squeeze({axis})", f"x.{name}({axis}).unsqueeze({other})", f"x - {kept}.expand(paddle.shape(x))"]
    return rng.choice(forms)


@motif(4)
def elementwise(rng, dims):
    forms = [
        *(f"F.{name}(x)" for name in ("relu", "tanh", "hardswish")),
        f"x.clip(-1, 0.5).clip({rng.choice([-2, 0, 1])}, 2)",
        "F.relu(x.cast('float64')).clip(max=1).cast('float32')",
        "paddle.where(~(x > 0), paddle.zeros_like(x), x)",
        f"x * paddle.full_like(x, 2) + paddle.ones([size(x, {len(dims) - 1})])",
        f"x * F.relu6(x + {rng.choice([3, 3, 2])}) / 6",
        "x.cast('float32')",
    ]
    return rng.choice(forms)


@motif(2)
def norms(rng, dims):
    """With a large epsilon, so that a row of equal items doesn't magnify rounding."""
    mean = f"x.mean({rng.choice([-1, -1, -1, 0])}, keepdim=True)"
    z = rng.choice([f"(x - {mean})", f"(x - {mean})", f"({mean} - x)", "x"])
    spread = f"({z}.pow({rng.choice([2, 2, 2, 4])}).mean(-1, keepdim=True) + 0.5).sqrt()"
    gain, bias = (weight(rng, dims[-1] or 1) for _ in range(2))
    return f"(lambda z: z / {spread.replace(z, 'z', 1)})({z}) * {gain} + {bias}"


@motif(4)
def image_layers(rng, dims):
    """The blocks of detectors and segmenters, which runtimes fuse and keep in layouts of their own."""
    if len(dims) != 4 or not dims[1]:
        return None
    pool, mode = rng.choice(["max_pool2d", "avg_pool2d"]), rng.choice(["nearest", "bilinear"])
    gate = _convolution(rng, dims, "F.adaptive_avg_pool2d(x, 1)", outputs=dims[1], kernel=1, options="padding=0")
    same = _convolution(rng, dims, outputs=dims[1], kernel=3, options="padding=1")
    forms = [
        f"F.{pool}(x, {rng.choice([2, 3])}, {rng.choice([1, 2])}, 1, ceil_mode={rng.random() < 0.3})",
        f"F.interpolate(x, scale_factor={rng.choice([2, 1.5])}, mode='{mode}')",
        f"x + F.interpolate(F.{pool}(x, 3, 2, 1), paddle.shape(x)[2:], mode='{mode}')",
        f"x * F.{rng.choice(['sigmoid', 'hardsigmoid'])}({gate})",
        f"F.{rng.choice(['relu', 'relu6', 'silu', 'leaky_relu'])}(x + {same})",
        f"paddle.concat([x, {same}], 1)",
        f"F.prelu(x, {weight(rng, dims[1])})",
        f"F.channel_shuffle(paddle.concat([x, {same}], 1), 2)",
        f"F.pixel_shuffle(paddle.concat([x, -x, x.sin(), {same}], 1), 2)",
        "x.flatten(2).transpose([0, 2, 1])",
    ]
    return rng.choice(forms)


@motif(4)
def transformer_layers(rng, dims):
    if not (width := dims[-1]):
        return None
    gain, bias, square = weight(rng, width), weight(rng, width), weight(rng, width, width)
    scores = f"paddle.matmul(x @ {square}, x, transpose_y=True) * 0.5"
    forms = [
        f"F.gelu(x, approximate={rng.random() < 0.3})",
        f"F.layer_norm(x + x @ {square}, {width}, {gain}, {rng.choice([bias, None])}, epsilon=0.5)",
        f"x * (x.pow(2).mean(-1, keepdim=True) + 0.5).rsqrt() * {gain}",
        f"F.softmax(x, {any_axis(rng, dims)})",
        f"F.softmax({scores}) @ x",
        f"F.softmax({scores} + paddle.triu(paddle.full_like({scores}, -1e4), 1)) @ x",
        f"F.silu(x @ {square}) * x",
    ]
    return rng.choice(forms)


@motif(3)
def counting(rng, dims):
    """Integers and masks that follow from the sizes, so that no rounding can change them."""
    axis = dynamic_axis(rng, dims)
    n, spread = f"size(x, {axis})", [-1 if other == axis else 1 for other in range(len(dims))]
    places = f"paddle.arange({n}, dtype='int64')"
    mask = f"({places} % {rng.choice([2, 3])} == 0).reshape({spread}).expand(paddle.shape(x))"
    forms = [
        f"paddle.where({mask}, x, x.sin())",
        f"x * ({mask}.cast('int64').sum({axis}, keepdim=True) - 1).cast('float32')",
        f"x + ({mask}.cast('int32').cumsum({axis}) // 2).cast('float32')",
        f"paddle.take_along_axis(x, {mask}.cast('int64').cumsum({axis}) - 1, {axis})",
        f"paddle.gather(x, ({places}.cast('float32') / {rng.choice([3, 7])}).floor().cast('int64'), {axis})",
        f"x / {n}.cast('float32')",
        f"paddle.topk(x, 1, {axis})[0]",
        f"paddle.roll(x, 1, {axis}) + paddle.flip(x, {axis})",
        f"paddle.tile(x, {[2 if size < 0 else 1 for size in spread]})",
    ]
    return rng.choice(forms)


def _partial(rng, dims, axis):
    """A number that can be computed only if `x` has at least three items along `axis`, and sometimes not even then."""
    last = len(dims) - 1
    forms = [
        f"x{at(axis, 2)}",
        f"paddle.gather(x, paddle.full([1], 2, 'int64'), {axis})",
        f"x{at(axis, ':3')}.moveaxis({axis}, {last}) @ {weight(rng, 3, 2)}",
        f"x{at(axis, '2:')}.max({axis})",
        f"x{at(axis, ':3')}.reshape([3, -1])",
        f"x{at(axis, '2:3')}.moveaxis({axis}, {last}) + {weight(rng, 2)}",
        "x.exp() * 0.5",
    ]
    if _is_image(dims) and axis >= 2:
        forms += [_convolution(rng, dims, kernel=3, options="padding=0")] * 3
    return f"({rng.choice(forms)}).sin().sum() * 0.1"


@motif(6)
def loops(rng, dims):
    """The count of trips is all that protects the work that is the same on each of them."""
    axis = dynamic_axis(rng, dims)
    invariant = _partial(rng, dims, axis)
    trips = rng.choice([f"size(x, {axis}) // 3", f"size(x, {axis}) - 2"])
    bodies = [
        f"a * 0.5 + {invariant}, b",
        f"a * 0.5 + b * {invariant}, b.sin()",
        f"b + {invariant}, a * 0.5",
        f"a.cos() + {invariant}, b + a",
        f"loop(i, lambda j, c: [c * 0.5 + {invariant}], a), b",
        f"branch(i > 0, lambda: a + {invariant}, lambda: b * 2), b",
    ]
    return f"loop({trips}, lambda i, a, b: [{rng.choice(bodies)}], x, x.cos())"


@motif(3)
def branches(rng, dims):
    axis = dynamic_axis(rng, dims)
    n = f"size(x, {axis})"
    taken = rng.choice([f"x + {_partial(rng, dims, axis)}", f"paddle.concat([x, x], {axis})"])
    return rng.choice(
        [
            f"branch({n} > 2, lambda: {taken}, lambda: x * 2)",
            f"branch({n} {rng.choice(['>= 0', '> 0', '== -1', f'== {n}'])}, lambda: x.sin(), lambda: x * 2)",
        ]
    )
