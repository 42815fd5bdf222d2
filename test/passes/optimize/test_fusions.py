import math

import numpy as np

from p2o.passes.optimize import fusions
from support.layers import conv
from support.rules import Match, Miss, op, rule_tests, weight

EXTREMES = np.float32([-np.inf, -1e30, -3, -0.0, 0.7, 3, 1e30, np.inf, np.nan])


def clipped(x, shift=3.0, top=6.0):
    return x * op.Clip(x + shift, 0.0, top) / 6.0


def erf_gelu(x, root=2, number=np.float32):
    return x * number(0.5) * (op.Erf(x / number(math.sqrt(root))) + number(1))


def tanh_gelu(x, cubic=0.044715):
    return 0.5 * x * (1.0 + op.Tanh(math.sqrt(2 / math.pi) * (x + cubic * op.Pow(x, 3.0))))


def over_rms(x, axis=-1, epsilon=1e-5):
    return x / op.Sqrt(op.ReduceMean(x * x, [axis]) + epsilon)


def layer_norm(x, axis=-1):
    return over_rms(x - op.ReduceMean(x, [axis]), axis)


def gated(x, gate):
    return x + x * gate


def cropped_mean(x, end):
    return op.ReduceMean(op.Slice(conv(x, 3, 4), [0], end, [2]), [2, 3])


CASES = {
    fusions.gemm: [
        Match(lambda x: weight(3) + x @ weight(4, 3), x="n,4", leaves="Gemm"),
        Match(lambda x, y: x @ y + weight(1, 3), x="n,k", y="k,3", leaves="Gemm"),
        Miss(lambda x: x @ weight(4, 3) + weight(2, 3), x="1,4"),
        Miss(lambda x: x @ np.int32([[1], [2]]) + np.int32([3]), x="int32:n,2"),
    ],
    fusions.transposed_gemm_operand: [
        Match(lambda x, y: op.Gemm(op.Transpose(x), op.Transpose(y), transB=1), x="4,n", y="4,m", leaves="Gemm"),
        Miss(lambda x, y: op.Gemm(x, y, op.Transpose(x)), x="3,3", y="3,3"),
    ],
    fusions.hard_swish: [
        Match(lambda x: op.HardSigmoid(x, alpha=1 / 6) * x, x=EXTREMES, leaves="HardSwish"),
        Miss(lambda x: x * op.HardSigmoid(x, alpha=0.2), x="n,4"),
        Miss(lambda x, y: y * op.HardSigmoid(x, alpha=1 / 6), x="n,4", y="n,4"),
    ],
    fusions.hard_swish_of_clip: [
        Match(clipped, x=EXTREMES, leaves="HardSwish"),
        Miss(lambda x: clipped(x, shift=2.0), x="n,4"),
        Miss(lambda x: clipped(x, top=5.0), x="n,4"),
        Miss(lambda x: clipped(x, shift=np.float32([[[3]]])), x="n,4"),
    ],
    fusions.gelu: [
        Match(erf_gelu, x="n,4", leaves="Gelu"),
        Match(tanh_gelu, x="n,4", leaves="Gelu"),
        Miss(lambda x: erf_gelu(x, root=3), x="n,4"),
        Miss(lambda x: tanh_gelu(x, cubic=0.04), x="n,4"),
    ],
    fusions.global_pool: [
        Match(lambda x: op.ReduceMean(conv(x, 3, 4), [-1, 2]), x="n,3,h,w", leaves="GlobalAveragePool Conv"),
        Miss(lambda x: op.ReduceMean(conv(x, 3, 4), [1, 2]), x="n,3,h,w"),
        Miss(cropped_mean, x="2,3,4,4", end=np.int64([2]), sizes=[{}, {"end": [0]}]),
    ],
    fusions.gated_residual: [
        Match(lambda x, g: gated(x, op.Sigmoid(g)), x="n,3,h,w", g="n,3,1,1", leaves="Sigmoid Add Mul"),
        Miss(lambda x, g: gated(x, op.Tanh(g)), x="n,3,h,w", g="n,3,1,1"),
        Miss(lambda x, g: gated(x, op.Sigmoid(g)), x="n,3,h,w", g="n,3,h,w"),
    ],
    fusions.layer_norm: [
        Match(layer_norm, x="n,t,8", leaves="LayerNormalization"),
        Match(layer_norm, x=np.float32([[1000, 1001, 1003, 1004]]), tolerance=1e-4),
        Miss(lambda x: layer_norm(x, axis=1), x="n,8,8"),
        Miss(lambda x: over_rms(x - op.ReduceMean(x)), x="n,8"),
        Miss(layer_norm, x="n,t"),
        Miss(layer_norm, x="n,0"),
    ],
    fusions.rms_norm: [
        Match(over_rms, x="n,t,8", opset=23, leaves="RMSNormalization"),
        Match(lambda x: op.Reciprocal(op.Sqrt(op.ReduceMean(op.Pow(x, 2.0), [-1]) + 1e-6)) * x, x="n,8", opset=23),
        Miss(lambda x: over_rms(x, axis=0), x="8,8", opset=23),
        Miss(lambda x: x / op.Sqrt(op.ReduceMean(x * x, [-1]) + weight(8) ** 2), x="n,8", opset=23),
    ],
    fusions.gain_of_norm: [
        Match(lambda x: op.LayerNormalization(x, weight(8)) * weight(8), x="n,8", leaves="LayerNormalization"),
        Match(lambda x: weight(8) * over_rms(x), x="n,8", opset=23, leaves="RMSNormalization"),
        Miss(lambda x: op.LayerNormalization(x, weight(8), weight(8)) * weight(8), x="n,8"),
        Miss(lambda x: op.LayerNormalization(x, weight(8)) * weight(8, 1), x="8,8"),
    ],
    fusions.bias_of_norm: [
        Match(lambda x: layer_norm(x) * weight(8) + weight(8), x="n,8", leaves="LayerNormalization"),
        Miss(lambda x: over_rms(x) + weight(8), x="n,8", opset=23),
    ],
}
test_rule = rule_tests(CASES)
