"""Draws a program from a seed, and records what Paddle makes of it."""

import os
import pickle
import random
import signal
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import paddle

from consistency.harness import trace
from consistency.table import Sample
from random_programs.motifs import MOTIFS, convolution, linear
from support import normal, run_paddle

STOPS = "stops"
_MOST_ATTEMPTS = 20
_LARGEST_RANK = 5


def _weight(seed, shape):
    return paddle.assign(normal(*shape, seed=seed).reshape(-1) / 2).reshape(shape)


def _loop(trips, body, *state):
    """The first value of the state, after `body(index, *state)` has replaced the state `trips` times."""
    first = [paddle.zeros([], "int64"), *(value + 0 for value in state)]
    return paddle.static.nn.while_loop(lambda i, *_: i < trips, lambda i, *state: [i + 1, *body(i, *state)], first)[1]


_NAMES = {
    "paddle": paddle,
    "F": paddle.nn.functional,
    "weight": _weight,
    "size": lambda x, axis: paddle.shape(x)[axis],
    "loop": _loop,
    "branch": paddle.static.nn.cond,
}


@dataclass
class Program:
    inputs: list
    """The arrays to run it on. Their sizes differ along the dynamic axes."""
    opset: int
    lines: list = field(default_factory=list)
    expected: list = field(default_factory=list)
    """For each input: Paddle's outputs, STOPS, or None where its eager mode and its predictor disagree."""

    def __call__(self, x):
        scope = _NAMES | {"x": x, "outputs": []}
        exec("\n".join(self.lines), scope)
        return [*scope["outputs"], scope["x"]]

    def empties(self, array):
        """Whether `x` has no items after some line."""
        scope = _NAMES | {"x": paddle.to_tensor(array), "outputs": []}
        return any((scope := _after(line, scope))["x"].size == 0 for line in self.lines)

    def __str__(self):
        return "\n".join([f"# opset {self.opset}, on {[array.shape for array in self.inputs]}", *self.lines])


def _input_shapes(rng):
    """Two ordinary shapes, one that is too short for most windows, one of ones, and an empty one."""
    usual = [rng.choice([2, 4, 6]) for _ in range(rng.choice([2, 3, 3, 4, 4]))]
    channels = 1 if len(usual) == 4 else rng.choice([1, -1]) % len(usual)
    dynamic = [axis for axis in range(len(usual)) if axis != channels and rng.random() < 0.7]
    sizes = [lambda: rng.choice([4, 6]), lambda: rng.choice([3, 7]), lambda: 2, lambda: 1]
    shapes = [[size() if axis in dynamic else dim for axis, dim in enumerate(usual)] for size in sizes]
    return [*shapes, [0, *shapes[0][1:]]] if 0 in dynamic else shapes


def _after(line, scope):
    """A copy of the scope in which the line has run, or None if Paddle has stopped."""
    if scope is not None:
        with suppress(Exception):
            exec(line, scope := scope | {"outputs": list(scope["outputs"])})
            return scope
    return None


def _dims(scopes):
    shapes = [scope["x"].shape for scope in scopes if scope and scope["x"].ndim == scopes[0]["x"].ndim]
    return [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes)]


def _is_usable(scope):
    return scope and 0 < scope["x"].ndim <= _LARGEST_RANK and 0 < scope["x"].size < 20000


def _draw(rng):
    """A program, and its eager results. Lines run as they are drawn, which tells each motif the shape of `x`."""
    # Far from 0 and close together, the inputs lose digits in any sum that comes before their standardisation.
    offset, spread = rng.choice([(0, 1)] * 4 + [(250, 0.1), (8, 0.001), (1, 0.0005)])
    inputs = [offset + spread * normal(*shape) for shape in _input_shapes(rng)]
    program = Program(inputs, rng.choice([11, 13, 17, 17, 23]))
    scopes = [_NAMES | {"x": paddle.to_tensor(array), "outputs": []} for array in inputs]
    motifs = [rng.choice(MOTIFS) for _ in range(rng.randint(3, 8))]
    if offset:
        motifs[:0] = [lambda *_: f"(x - {offset}) / {spread}", rng.choice([convolution, linear])]
    for motif in motifs:
        if expression := motif(rng, _dims(scopes)):
            # A second user of a value is the near miss of most rules.
            line = f"x = {expression}" + ("; outputs.append(x.sin())" if rng.random() < 0.1 else "")
            after = [_after(line, scope) for scope in scopes]
            if _is_usable(after[0]):
                program.lines.append(line)
                scopes = after
    return program, [scope and [value.numpy() for value in (*scope["outputs"], scope["x"])] for scope in scopes]


def is_close(got, wanted):
    """Within rounding of the largest value of each output."""
    return [(a.dtype, a.shape) for a in got] == [(b.dtype, b.shape) for b in wanted] and all(
        np.allclose(a, b, 1e-4, 2e-5 * np.abs(b[np.isfinite(b)]).max(initial=1), equal_nan=True)
        for a, b in zip(got, wanted)
    )


def _record(rng, folder):
    program, eager_results = _draw(rng)
    sizes = zip(*(array.shape for array in program.inputs))
    dynamic = [axis for axis, along in enumerate(sizes) if len(set(along)) > 1]
    trace(Sample(program, program.inputs[0], dynamic=[dynamic]), True, folder)
    for array, eager in zip(program.inputs, eager_results):
        saved = None
        with suppress(Exception):
            saved = run_paddle(folder, {"x0": array})
        if saved is None or eager is None:
            program.expected.append(STOPS if saved is eager else None)
        else:
            program.expected.append(saved if is_close(saved, eager) else None)
    return program


def saved_program(seed, folder):
    """Saves the seed's program in the folder. Paddle runs in a child, and a program that it can't take is redrawn."""
    for attempt in range(_MOST_ATTEMPTS):
        if (child := os.fork()) == 0:
            try:
                signal.alarm(60)
                program = _record(random.Random(seed * _MOST_ATTEMPTS + attempt), folder)
                (folder / "program.pickle").write_bytes(pickle.dumps(program))
                os._exit(0 if program.lines and isinstance(program.expected[0], list) else 1)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1] == 0:
            return pickle.loads((folder / "program.pickle").read_bytes())
    raise AssertionError(f"Paddle can run none of the programs of seed {seed}")
