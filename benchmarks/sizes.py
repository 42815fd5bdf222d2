"""Measures conversion as models grow: to gibibytes of weights, and to 80,000 ops."""

import argparse
import json
import re
import tempfile
from pathlib import Path

import numpy as np
import paddle
from measuring import (
    OURS,
    PADDLE2ONNX,
    RUST,
    add_page_option,
    commands,
    convert,
    cost_of,
    matches,
    paddle_outputs,
    publish,
    table,
)

WIDTH = 4096


def save(layer: paddle.nn.Layer, shape: list[int | None], folder: Path) -> None:
    layer.eval()
    paddle.jit.save(layer, str(folder / "inference"), [paddle.static.InputSpec(shape, "float32", "x")])


def large_weights(layers: int, peers: Path, folder: Path) -> list[object]:
    save(paddle.nn.Sequential(*(paddle.nn.Linear(WIDTH, WIDTH) for _ in range(layers))), [None, WIDTH], folder)
    lines = commands(folder, folder, peers)
    costs = convert(lines, rounds=3)
    copying = cost_of(["cp", folder / "inference.pdiparams", folder / "copy"])
    feed = {"x": np.random.default_rng(0).standard_normal((2, WIDTH), "float32")}
    expected = paddle_outputs(folder, feed)
    cells = [
        f"{costs[name].seconds:.2f} s, {costs[name].mebibytes:.0f} MiB"
        if name in costs and matches(lines[name][1], feed, expected)
        else "no working file"
        for name in (OURS, RUST, PADDLE2ONNX)
    ]
    return [f"{layers * WIDTH**2 * 4 / 2**30:g} GiB", *cells, f"{copying.seconds:.2f} s"]


class Block(paddle.nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.linear = paddle.nn.Linear(8, 8, bias_attr=paddle.nn.initializer.Normal())

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        return x + paddle.tanh(self.linear(x) * 0.1).reshape([0, 4, 8])


def _renumbered(op: dict, copy: int, step: int) -> dict:
    op = json.loads(re.sub(r'(?<="%": )[1-9]\d*', lambda number: str(int(number[0]) + copy * step), json.dumps(op)))
    if op["#"] == "p":
        op["A"][3] = f"{copy:06}_{op['A'][3]}"
    return op


def save_chain(count: int, folder: Path) -> int:
    """Repeats one saved block with fresh weights, because Paddle takes quadratic time to build a long program."""
    save(block := Block(), [None, 4, 8], folder)
    document = json.loads((folder / "inference.json").read_text())
    body = document["program"]["regions"][0]["blocks"][0]
    (data,), (*inner, fetch) = ([op for op in body["ops"] if (op["#"] == "1.data") == kind] for kind in (True, False))
    # The result's id is one step from the input's, so each copy reads the result of the one before.
    step, copies = 1000, count // len(inner)
    first, last = data["O"][0]["%"], fetch["I"][0]["%"]
    inner, fetch = json.loads(json.dumps([inner, fetch]).replace(f'"%": {last},', f'"%": {first + step},'))
    fetch["I"][0]["%"] = first + step
    body["ops"] = [data, *(_renumbered(op, n, step) for n in range(copies) for op in inner)]
    body["ops"].append(_renumbered(fetch, copies - 1, step))
    (folder / "inference.json").write_text(json.dumps(document))
    records, rng = (folder / "inference.pdiparams").read_bytes(), np.random.default_rng(0)
    weights = [parameter.numpy() for parameter in block.parameters()]
    with (folder / "inference.pdiparams").open("wb") as file:
        for _ in range(copies):
            fresh = records
            for weight in weights:
                fresh = fresh.replace(weight.tobytes(), rng.standard_normal(weight.shape, "float32").tobytes())
            file.write(fresh)
    return len(body["ops"])


def many_ops(count: int, folder: Path) -> list[object]:
    ops = save_chain(count, folder)
    cost = convert(commands(folder, folder, None), rounds=1 if count > 50_000 else 3)[OURS]
    return [f"{ops:,}", f"{cost.seconds:.2f}", f"{cost.mebibytes:.0f}", f"{1e6 * cost.seconds / ops:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the virtual environment that has the peers")
    parser.add_argument("--layers", type=int, nargs="*", default=[16, 40], help="of 64 MiB each")
    parser.add_argument("--ops", type=int, nargs="*", default=[2_000, 20_000, 80_000])
    add_page_option(parser)
    args = parser.parse_args()
    paddle.seed(0)

    def in_scratch(measure, *arguments):
        with tempfile.TemporaryDirectory() as folder:
            return measure(*arguments, Path(folder))

    rows = [in_scratch(large_weights, layers, args.peers) for layers in args.layers]
    publish("weights", table(["Weights", OURS, RUST, PADDLE2ONNX, "`cp`"], rows), args.write)
    rows = [in_scratch(many_ops, count) for count in args.ops]
    publish("ops", table(["Paddle ops", "Seconds", "MiB", "µs per op"], rows), args.write)


if __name__ == "__main__":
    main()
