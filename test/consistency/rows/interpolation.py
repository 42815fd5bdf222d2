import paddle.nn.functional as F
from paddle import _C_ops

from consistency.table import Sample, dont_care, row

ALIGNMENTS = ({}, {"align_mode": 1}, {"align_corners": True})
BLENDS = {
    # Paddle works out the weights in float32.
    "tolerances": {"float64": (1e-5, 1e-5)},
}


def samples(draw, mode, image, alignments):
    """Each alignment with sizes and scales that shrink and grow, as attributes and as tensors."""
    x, rank = draw(2, 2, *image), len(image)
    sizes, scales = [3, 11, 4][:rank], [1.7, 0.6, 1.5][:rank]

    def resize(x, **keywords):
        return [F.interpolate(x, mode=mode, **keywords, **alignment) for alignment in alignments]

    yield Sample(resize, x, size=sizes)
    yield Sample(resize, x, scale_factor=2)
    yield Sample(resize, x, scale_factor=scales)
    yield Sample(resize, x, size=[1, *sizes[1:]], data_format="N" + "DHW"[-rank:] + "C")
    fixed = {"dynamic": [range(x.ndim), []]}
    yield Sample(lambda x, size: resize(x, size=size), x, draw.exactly(sizes, "int32"), **fixed)
    if rank == 2:
        yield Sample(lambda x, size: resize(x, size=[size, 1]), x, draw.exactly(9, "int64"), **fixed)
        yield Sample(lambda x, scale: resize(x, scale_factor=scale), x, draw.exactly(scales, "float32"), **fixed)


@row("nearest_interp")
def nearest_interp(draw):
    def cornered(x):
        return _C_ops.nearest_interp(x, None, None, None, "NCHW", -1, 9, 4, [], "nearest", True, 1)

    yield from samples(draw, "nearest", (5, 7), [{}])
    yield Sample(F.interpolate, draw(1, 2, 3, 4, 5), scale_factor=(2, 0.5, 1.5))
    yield Sample(F.interpolate, draw(1, 1, 14, 26), size=(46, 22), label="rounding picks the pixel")
    yield Sample(cornered, draw(1, 2, 5, 7))


@row("linear_interp", **BLENDS, exceptions=[dont_care("Paddle truncates the weights", dtypes=["uint8"])])
def linear_interp(draw):
    yield from samples(draw, "linear", (7,), ALIGNMENTS)


@row("bilinear_interp", **BLENDS)
def bilinear_interp(draw):
    yield from samples(draw, "bilinear", (5, 7), ALIGNMENTS)


@row("bicubic_interp", tolerances=BLENDS["tolerances"])
def bicubic_interp(draw):
    yield from samples(draw, "bicubic", (5, 7), ALIGNMENTS[::2])


@row("trilinear_interp", **BLENDS)
def trilinear_interp(draw):
    yield from samples(draw, "trilinear", (4, 5, 3), ALIGNMENTS)


@row("interp_antialias", without=["uint8"], tolerances=BLENDS["tolerances"])
def interp_antialias(draw):
    def resize(x, **keywords):
        return [F.interpolate(x, mode=mode, antialias=True, **keywords) for mode in ("bilinear", "bicubic")]

    x = draw(2, 2, 9, 7)
    yield Sample(resize, x, size=[1, 3])
    yield Sample(resize, x, size=[1, 11], align_corners=True, data_format="NHWC")
    yield Sample(resize, x, scale_factor=[0.6, 1.7])
    yield Sample(resize, x, scale_factor=1.05)
