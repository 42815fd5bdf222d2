"""Small models to plant faults in. Each comes with inputs of its own, which the verifier never sees."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import paddle
from paddle import nn
from paddle.nn import functional as F

VOCABULARY, WIDTH = 24, 16


class Classifier(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.stem, self.norm = nn.Conv2D(3, 8, 3, stride=2, padding=1), nn.BatchNorm2D(8)
        self.mix, self.gate, self.head = nn.Conv2D(8, 8, 3, padding=1, groups=8), nn.Conv2D(8, 8, 1), nn.Linear(8, 5)

    def forward(self, x: Any) -> Any:
        x = F.max_pool2d(F.hardswish(self.norm(self.stem(x))), 2)
        x = F.leaky_relu(self.mix(x), 0.1) * F.hardsigmoid(self.gate(F.adaptive_avg_pool2d(x, 1)))
        x = F.interpolate(x, scale_factor=2, mode="bilinear")
        return F.softmax(self.head(x.mean(axis=[2, 3])) * 4)


class Detector(nn.Layer):
    """Its outputs come after an NMS, a top-k and a threshold."""

    def __init__(self) -> None:
        super().__init__()
        self.body, self.head = nn.Conv2D(3, 8, 4, stride=4), nn.Conv2D(8, 7, 1)

    def forward(self, x: Any) -> Any:
        rows = self.head(F.relu(self.body(x))).flatten(2).transpose([0, 2, 1])
        centres, sizes, logits = paddle.split(rows, [2, 2, 3], axis=-1)
        centres, sizes = paddle.tanh(centres) * 20, paddle.exp(sizes.clip(-1.0, 1.0)) * 6
        boxes, scores = paddle.concat([centres - sizes, centres + sizes], -1), F.sigmoid(logits).transpose([0, 2, 1])
        found, _, counts = paddle._C_ops.multiclass_nms3(boxes, scores, None, 0.3, 12, 10, 0.4, True, 1.0, -1)
        return found, counts, paddle.topk(scores.max(axis=1), 3)[1]


class Generator(nn.Layer):
    """One layer of attention, with a cache that grows on each trip. Only the tokens come out."""

    def __init__(self, samples: bool) -> None:
        super().__init__()
        self.samples, self.table = samples, nn.Embedding(VOCABULARY, WIDTH, weight_attr=nn.initializer.Normal())
        self.query, self.norm, self.head = nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY)

    def forward(self, ids: Any, new_tokens: Any) -> Any:
        cache, last, count = self.table(ids), ids[:, -1:], paddle.zeros([1], "int64")
        while count < new_tokens:
            x = self.table(last)
            cache = paddle.concat([cache, paddle.sin(x)], 1)
            weights = F.softmax(paddle.matmul(self.query(x), cache, transpose_y=True) / 2)
            logits = self.head(F.gelu(self.norm(x + 3 * paddle.matmul(weights, cache)))).squeeze(1)
            last = paddle.multinomial(F.softmax(logits * 2)) if self.samples else logits.argmax(-1, keepdim=True)
            ids, count = paddle.concat([ids, last], 1), count + 1
        return ids


class Refiner(nn.Layer):
    """A loop with a branch, whose second side is first taken on the third trip."""

    def __init__(self) -> None:
        super().__init__()
        self.step = nn.Linear(6, 6)

    def forward(self, x: Any, steps: Any) -> Any:
        count, rows = paddle.zeros([1], "int64"), paddle.tensor.create_array("float32")
        while count < steps:
            if count < 2:
                x = F.silu(self.step(x)) + paddle.cos(x)
            else:
                x = paddle.sqrt(x.abs() + 1) - paddle.cumsum(F.softplus(x), 1) / 5
            paddle.tensor.array_write(x.sum(1, keepdim=True), count, rows)
            count = count + 1
        return paddle.concat(rows, 1), x


class Noise(nn.Layer):
    """Three distributions, outside any loop."""

    def forward(self, x: Any) -> Any:
        noise = paddle.randn([4, 6]) * paddle.uniform([4, 6], min=1.0, max=2.0)
        return paddle.erf(x + noise) * paddle.bernoulli(F.sigmoid(x * 2))


class Recipe(NamedTuple):
    make: Callable[[], nn.Layer]
    inputs: dict[str, tuple[list[int | None], str]]
    sample: Callable[[np.random.Generator], list[Any]]

    def save(self, folder: Path) -> None:
        paddle.seed(0)
        model = self.make()
        model.eval()
        specs = [paddle.static.InputSpec(shape, dtype, name) for name, (shape, dtype) in self.inputs.items()]
        paddle.jit.save(paddle.jit.to_static(model, input_spec=specs, full_graph=True), str(folder / "inference"))

    def feeds(self, count: int) -> list[dict[str, np.ndarray]]:
        rng = np.random.default_rng(1)
        samples = (zip(self.inputs.items(), self.sample(rng)) for _ in range(count))
        return [{name: np.asarray(values, dtype) for (name, (_, dtype)), values in sample} for sample in samples]


_PICTURE = {"x": ([None, 3, 16, 16], "float32")}
_PROMPT = {"ids": ([None, None], "int64"), "new_tokens": ([1], "int64")}


def _picture(rng: np.random.Generator) -> list[Any]:
    return [rng.standard_normal((3, 3, 16, 16))]


def _prompt(rng: np.random.Generator) -> list[Any]:
    return [rng.integers(VOCABULARY, size=(3, 5)), [9]]


RECIPES = {
    "classifier": Recipe(Classifier, _PICTURE, _picture),
    "detector": Recipe(Detector, _PICTURE, _picture),
    "greedy": Recipe(lambda: Generator(samples=False), _PROMPT, _prompt),
    "sampler": Recipe(lambda: Generator(samples=True), _PROMPT, _prompt),
    "refiner": Recipe(
        Refiner, {"x": ([None, 6], "float32"), "steps": ([1], "int64")}, lambda rng: [rng.standard_normal((3, 6)), [7]]
    ),
    "noise": Recipe(Noise, {"x": ([4, 6], "float32")}, lambda rng: [rng.standard_normal((4, 6))]),
}
