"""Shape rules of ops that only imported models have: signals, losses, text, classical models, and onnx-mlir's own."""

from __future__ import annotations

from p2o.dialects.onnx.inference.facts import AnyNode, Facts
from p2o.dialects.onnx.inference.shapes import Dims, broadcast, position, replaced, shape_of
from p2o.dialects.onnx.inference.sizes import Dim


def _number(value: Facts) -> Dim | None:
    return (value.elements or (None,))[0]


@shape_of("BitCast", "GeGLU", "LogCumSumExp", "MeanVarianceNormalization", "OptionalGetElement", "RegexFullMatch")
@shape_of("SwiGLU", "TensorScatter")
@shape_of("Binarizer", "CategoryMapper", "Imputer", "LabelEncoder", "Normalizer", "Scaler")
def _like_first(node: AnyNode) -> Dims:
    return node[0].shape


@shape_of("StringConcat")
def _string_concat(node: AnyNode) -> Dims:
    return broadcast(node[0].shape, node[1].shape)


@shape_of("OptionalHasElement")
def _scalar(node: AnyNode) -> Dims:
    return ()


@shape_of("BlackmanWindow", "HammingWindow", "HannWindow")
def _window(node: AnyNode) -> Dims:
    return (_number(node[0]),)


@shape_of("MelWeightMatrix")
def _mel_weight_matrix(node: AnyNode) -> Dims:
    length = _number(node[1])
    return None if length is None else length // 2 + 1, _number(node[0])


@shape_of("STFT")
def _stft(node: AnyNode) -> Dims:
    return node[0].shape[0], None, None, 2


@shape_of("CenterCropPad")
def _center_crop_pad(node: AnyNode) -> Dims:
    dims: list[Dim | None] = list(node[0].shape)
    axes = node.attrs.get("axes", range(len(dims)))
    for axis, size in zip(axes, node[1].elements or [None] * len(axes), strict=True):
        dims[position(axis, len(dims))] = size
    return tuple(dims)


@shape_of("MaxRoiPool")
def _max_roi_pool(node: AnyNode) -> Dims:
    return node[1].shape[0], node[0].shape[1], *node.attrs["pooled_shape"]


@shape_of("MaxUnpool")
def _max_unpool(node: AnyNode) -> Dims:
    return *node[0].shape[:2], *[None] * (node[0].rank - 2)


@shape_of("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def _loss(node: AnyNode) -> list[Dims | None]:
    return [node[1].dims if node.attrs["reduction"] == "none" else (), node[0].dims]


@shape_of("StringNormalizer", "TfIdfVectorizer", "ArrayFeatureExtractor")
def _other_last_size(node: AnyNode) -> Dims | None:
    is_lifted = node.name == "ArrayFeatureExtractor" and node[0].rank == 1  # ONNX Runtime makes a matrix of it.
    return None if is_lifted else (*node[0].shape[:-1], None)


@shape_of("ImageDecoder")
def _image_decoder(node: AnyNode) -> Dims:
    return None, None, 1 if node.attrs["pixel_format"] == "Grayscale" else 3


@shape_of("StringSplit")
def _string_split(node: AnyNode) -> list[Dims | None]:
    return [(*node[0].shape, None), node[0].shape]


@shape_of("OneHotEncoder")
def _one_hot_encoder(node: AnyNode) -> Dims:
    categories = node.attrs.get("cats_strings" if node[0].dtype.name == "string" else "cats_int64s", ())
    return *node[0].shape, len(categories)


@shape_of("FeatureVectorizer", "LinearRegressor", "SVMRegressor", "TreeEnsemble", "TreeEnsembleRegressor")
def _a_row_for_each_sample(node: AnyNode) -> Dims:
    return None, None


@shape_of("LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier")
def _labels_and_scores(node: AnyNode) -> list[Dims | None]:
    return [(None,), (None, None)]


@shape_of("Dim")
def _dim(node: AnyNode) -> Dims:
    return (1,)


@shape_of("UpsampleAndPad")
def _upsample_and_pad(node: AnyNode) -> Dims:
    dims: Dims = node[0].shape
    for axis, stride, before, after in upsampling_steps(node):
        dims = replaced(dims, axis, (node[0].shape[axis] - 1) * stride + 1 + before + after)
    return dims


def upsampling_steps(node: AnyNode) -> list[tuple[int, int, int, int]]:
    """For each of the last axes that an UpsampleAndPad changes: the axis, the stride, and the two paddings."""
    strides = node.attrs.get("strides", (1,) * (len(node.attrs.get("pads", ())) // 2))
    count = len(strides)
    pads = node.attrs.get("pads", (0, 0) * count)
    return list(zip(range(-count, 0), strides, pads[:count], pads[count:]))
