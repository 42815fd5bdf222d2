"""Models to find faults in, and lowerings that are broken on purpose."""

import functools
import inspect

import paddle
from paddle import nn

from p2o.formats.files.parts import scratch_folder
from p2o.passes.conversion.registry import load_lowerings, lowers
from p2o.passes.optimize import affine
from p2o.passes.rewriting.rule_set import only_use_of
from support import normal, save_model


class Rung(nn.Layer):
    """Paddle numbers the outermost layers across all models of a process, so no other test may use this name."""

    def __init__(self, activation):
        super().__init__()
        self.conv, self.norm, self.activation = nn.Conv2D(4, 4, 3, padding=1), nn.BatchNorm2D(4), activation

    def forward(self, x):
        return x + 0.1 * self.activation(self.norm(self.conv(x)))


@functools.cache
def deep_model():
    """Hundreds of ops, with a hardswish in the blocks 17 and 25 of 30."""
    paddle.seed(0)
    model = nn.Sequential(*(Rung(nn.Hardswish() if index in (17, 25) else nn.ReLU()) for index in range(30)))
    return save_model(model, scratch_folder(), {"x": normal(1, 4, 6, 6)}, {"x": normal(2, 4, 6, 6)})


def replace_lowering(monkeypatch, name, function):
    """For this test only. With None, the op has no lowering."""
    monkeypatch.delitem(load_lowerings(), name)
    if function:
        lowers(name)(function)


def wrong_hardswish(onnx, x):
    return x * onnx.HardSigmoid(x, alpha=0.2, beta=0.5)


def break_batch_norm_folding(monkeypatch):
    def drop_norm_after_conv(onnx, node):
        return node[0] * 2.0 if only_use_of(node[0], "Conv") else None

    monkeypatch.setattr(affine.RULES, "entries", [])
    affine.RULES.on("BatchNormalization")(drop_norm_after_conv)


def wrong_hardswish_plugin(folder):
    source = f"from p2o.plugins import lowers\n@lowers('hardswish')\n{inspect.getsource(wrong_hardswish)}"
    (folder / "broken.py").write_text(source)
    return str(folder / "broken.py")
