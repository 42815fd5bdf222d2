"""What Paddle's predictor shares and what it copies, measured on programs that its Python API would tidy up."""

import random

import numpy as np
import paddle
import pytest
from paddle import _C_ops
from paddle.static.nn import cond, while_loop
from paddle.tensor import array_length, array_read, array_write, create_array

from consistency.harness import trace
from consistency.table import Sample
from p2o.dialects.context import make_context
from p2o.formats.model import import_model
from p2o.passes.prepare.mutation import ExplicitMutation
from support import assert_same, normal, run_onnx, run_paddle, to_onnx


def bump(x):
    return _C_ops.scale_(x, 0.5, 100.0, True)


def repeat(trips, body):
    def trip(i):
        body()
        return i + 1

    while_loop(lambda i: i < trips, trip, [paddle.zeros([], "int64")])


def check(program, folder):
    feed = trace(Sample(program, normal(2, 1, 3), np.array(0)), True, folder)
    data, warnings = to_onnx(folder)
    assert not warnings
    for trips in (0, 3):
        feed["x1"] = np.array(trips)
        assert_same(run_onnx(data, feed), run_paddle(folder, feed, as_written=True))
    module = import_model(folder / "inference.json")
    ExplicitMutation().apply(make_context(), module)
    module.verify()
    once = str(module)
    ExplicitMutation().apply(make_context(), module)
    assert str(module) == once


DERIVED = {
    "detach": lambda y: y.detach(),
    "view_shape": lambda y: _C_ops.view_shape(y, [2, 1, 3]),
    "reshape_": lambda y: _C_ops.reshape_(y, [3, 2]),
    "squeeze_": lambda y: _C_ops.squeeze_(y, [1]),
    "unsqueeze_": lambda y: _C_ops.unsqueeze_(y, [0]),
    "flatten_": lambda y: _C_ops.flatten_(y, 0, 1),
    "copies": lambda y: paddle.assign(y).reshape([-1, 3]).T[0],
}


@pytest.mark.parametrize("derive", DERIVED.values(), ids=DERIVED)
def test_writes_through_either_of_two_tensors(derive, tmp_path):
    def program(x, trips):
        base = x * 2
        derived = derive(base)
        bump(base)
        between = derived * 1
        repeat(trips, lambda: bump(derived))
        return between, derived * 1, base * 1

    check(program, tmp_path)


def test_arrays_copy_their_items_and_branches_copy_arrays(tmp_path):
    def program(x, trips):
        item = x * 2
        array = create_array("float32", [item])
        bump(item)
        bump(array_read(array, paddle.zeros([1], "int64")))
        copy = cond(trips > 0, lambda: array_write(item, array_length(array), array), lambda: array)
        array_write(x, array_length(copy), copy)
        return paddle.concat(array), paddle.concat(copy)

    check(program, tmp_path)


def test_a_loop_that_updates_its_state_in_place_changes_the_initial_value(tmp_path):
    def program(x, trips):
        y = x * 2
        state = [paddle.zeros([], "int64"), y, x * 1]
        _, a, b = while_loop(lambda i, *_: i < trips, lambda i, a, b: [i + 1, bump(a), b + y * a.mean()], state)
        return a + y, b

    check(program, tmp_path)


def test_a_branch_that_gives_one_tensor_either_way_shares_it(tmp_path):
    def program(x, trips):
        y = x * 2
        z = cond(trips > 0, lambda: bump(y), lambda: y)
        return bump(z) + y

    check(program, tmp_path)


def random_program(seed):
    """Writes, copies and shares among a few tensors, inside loops and branches."""

    def program(x, trips):
        rng = random.Random(seed)

        def block(tensors, depth):
            tensors = list(tensors)
            for _ in range(rng.randint(2, 4)):
                a, b = rng.choice(tensors), rng.choice(tensors)
                match rng.randrange(7 if depth < 2 else 5):
                    case 0:
                        tensors.append(a * 0.5 + b)
                    case 1:
                        tensors.append(a.detach())
                    case 2:
                        tensors.append(bump(a))
                    case 3:
                        paddle.assign(a * 0.25 + b * 0.5, a)
                    case 4:
                        paddle.static.setitem(a, 1, b[0] + 1)
                    case 5:
                        cond(trips > 1, lambda: block(tensors, depth + 1), lambda: block(tensors, depth + 1))
                    case 6:
                        repeat(trips, lambda: block(tensors, depth + 1))
            return None if depth else [tensor * 1 for tensor in tensors]

        return block([x + 1, x * 2], 0)

    return program


@pytest.mark.parametrize("seed", range(8))
def test_random_program(seed, tmp_path):
    check(random_program(seed), tmp_path)
