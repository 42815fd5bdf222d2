"""Small programs with loops, branches and lists, as `paddle.jit.to_static` saves them."""

import numpy as np
import onnx
import paddle
import paddle.nn.functional as F
import pytest
from paddle import nn

from p2o.support.diagnostics import P2OError
from support import assert_converts, normal, to_onnx


def break_and_continue(x, trips):
    total = paddle.zeros_like(x)
    for step in range(trips):
        if step % 3 == 1:
            continue
        total = total + x.abs() * step.astype("float32")
        if total.sum() > 40:
            break
    return total


def nested_loops_write_a_table(x, trips):
    table = paddle.zeros([6, 6, 4])
    for i in range(trips):
        for j in range(i):
            if (i + j) % 2 == 0:
                table[i, j] = x[0] + table[j, 0]
            else:
                table[j, :i] = 1.5
    return table


def early_return(x, trips):
    if trips == 0:
        return x.sum(0, keepdim=True)
    if x.mean() > 0:
        x = x * 2
    elif trips > 3:
        x = paddle.concat([x, x])
    return x + 1


def variable_first_set_in_the_loop(x, trips):
    for step in range(trips + 1):
        last = x * step.astype("float32")
    return last.transpose([1, 0])


def list_filled_in_a_loop(x, trips):
    states = []
    for _ in range(trips + 1):
        x = paddle.tanh(x) + 0.5
        states.append(x)
    return paddle.stack(states), paddle.concat(states, axis=1), states[0]


def list_as_a_stack(x, trips):
    stack = [x]
    for step in range(trips):
        if step % 3 == 2:
            x = x + stack.pop().sum()
        else:
            stack.append(stack[-1] * 0.5)
    return x, paddle.concat(stack)


def counter_updated_in_place(x, trips):
    seen, step = paddle.zeros([4]), paddle.zeros([1], "int64")
    while step < trips:
        seen[step % 4] += 1.0
        x[:, 0] = x[:, 0] + seen.sum()
        step += 1
    return seen, x * 1, step


def beam_search(x, trips):
    """Scores, and histories that are reordered and grow on each step."""
    scores, histories = paddle.zeros([3]), paddle.zeros([3, 1], "int64")
    finished, step = paddle.zeros([3], "bool"), paddle.zeros([], "int64")
    while step < trips and not finished.all():
        logits = F.log_softmax(
            paddle.sin(x[0] * (histories.sum(1, keepdim=True) + paddle.arange(3)[:, None] * 7 + 1.0))
        )
        scores, best = paddle.topk((scores[:, None] + logits).flatten(), 3)
        beams, tokens = best // 4, best % 4
        histories = paddle.concat([paddle.gather(histories, beams), tokens[:, None]], 1)
        finished = paddle.gather(finished, beams) | (tokens == 0)
        step += 1
    return scores, histories


def _feeds(*trips):
    return [{"x": normal(2 + index, 4), "trips": np.array(count)} for index, count in enumerate(trips)]


@pytest.mark.parametrize(
    "program",
    [
        break_and_continue,
        nested_loops_write_a_table,
        early_return,
        variable_first_set_in_the_loop,
        list_filled_in_a_loop,
        list_as_a_stack,
        counter_updated_in_place,
        beam_search,
    ],
)
def test_program(program, tmp_path):
    assert_converts(program, tmp_path, *_feeds(0, 2, 6))
    assert to_onnx(tmp_path)[1] == []


class Generator(nn.Layer):
    """Greedy decoding with a cache of keys and values that starts empty."""

    def __init__(self):
        super().__init__()
        self.embed, self.project, self.head = nn.Embedding(9, 4), nn.Linear(4, 12), nn.Linear(4, 9)

    def forward(self, ids, trips):
        keys = values = paddle.zeros([paddle.shape(ids)[0], 0, 4])
        new, step = ids, paddle.zeros([], "int64")
        while step < trips:
            query, key, value = paddle.split(self.project(self.embed(new)), 3, -1)
            keys, values = paddle.concat([keys, key], 1), paddle.concat([values, value], 1)
            attended = F.softmax(paddle.matmul(query, keys, transpose_y=True)) @ values
            new = self.head(attended + query)[:, -1].argmax(-1, keepdim=True)
            ids = paddle.concat([ids, new], 1)
            step += 1
            if paddle.all(new == 0):
                break
        return ids, keys


def test_generation_with_a_cache(tmp_path):
    paddle.seed(1)
    feeds = [{"ids": np.array(ids), "trips": np.array(trips)} for ids, trips in (([[1, 5]], 4), ([[2], [7], [3]], 6))]
    assert_converts(Generator(), tmp_path, *feeds)


def decode_into_a_buffer(x, trips):
    history = paddle.zeros([paddle.shape(x)[0], 8, 4])
    for step in range(trips):
        x = paddle.tanh(x)
        history[:, step, :] = x
        if x.max() < 0.6:
            break
    return history


def test_the_time_steps_are_written_with_one_scatter(tmp_path):
    data = assert_converts(decode_into_a_buffer, tmp_path, *_feeds(0, 7), opset=11)
    nodes = onnx.load_from_string(data).graph.node
    (loop,) = [node for node in nodes if node.op_type == "Loop"]
    body = [node.op_type for node in loop.attribute[0].g.node]
    assert [*body, *(node.op_type for node in nodes)].count("ScatterElements") == 1
    assert not {"If", "Slice", "Range", "Shape", "Concat"} & set(body)


def number_becomes_a_vector(x, trips):
    total = paddle.zeros([])
    for _ in range(trips):
        total = total + x[0, :1]
    return total * 2


def test_state_that_gains_an_axis_is_refused_if_an_output_shows_it(tmp_path):
    assert_converts(number_becomes_a_vector, tmp_path, *_feeds(1, 3), allow_inexact=True)
    with pytest.raises(P2OError, match=r"turns a value of shape \[\] into \[1\].*--allow-inexact"):
        to_onnx(tmp_path)


def number_is_broadcast(x, trips):
    return number_becomes_a_vector(x, trips) + x


def test_state_that_gains_an_axis_converts_if_broadcasting_hides_it(tmp_path):
    assert_converts(number_is_broadcast, tmp_path, *_feeds(0, 3))
