"""Loops, branches, tensor arrays and recurrent cells, as Paddle's own functions and its tracer write them."""

from graph import case
from recording import RELEASE, base, paddle

flow = base.layers if RELEASE == 1 else paddle.static.nn
arrays = base.layers if RELEASE == 1 else paddle.tensor


def is_positive(g, x):
    total = g.op("reduce_sum", X=x, dim=[0], reduce_all=True)
    return g.op("greater_than", "Out:bool", X=total, Y=g.constant(0, "float32"))


def both_signs(g):
    return g.given(g.draw((2, 3), low=0.5), g.draw((4, 3), high=-0.5))


@case()
def branches(g):
    x, weight = both_signs(g), g.weight(3, 3)

    def nested():
        return flow.cond(is_positive(g, x + 1.0), lambda: x * 2.0, lambda: x - 1.0), x

    yield flow.cond(is_positive(g, x), lambda: (g.op("mul", X=x, Y=weight), x * x), nested)
    choices = {1: lambda: x + 1.0, 4: lambda: x * 3.0}
    yield flow.switch_case(g.given([4], [2], "int32"), choices, default=lambda: x * x)


@case()
def loop_that_swaps(g):
    """The second sample makes no trips."""
    limit, weight = g.given([3], [0], "int64"), g.weight(3, 3)

    def trip(count, a, b):
        return count + 1, g.op("mul", X=b, Y=weight), flow.cond(is_positive(g, a), lambda: a + b, lambda: a - b)

    state = [g.constant(0, "int64"), both_signs(g) * 1.0, g.input((2, 4), 3) * 1.0]
    yield flow.while_loop(lambda count, a, b: count < limit, trip, state)


@case()
def arrays_in_a_loop(g):
    x, limit, first = g.input((2, 3), 2), g.given([3], [1], "int64"), g.constant(0, "int64")
    array = arrays.array_write(x, first)

    def trip(count, array):
        arrays.array_write(arrays.array_read(array, count) * 2.0 + x, count + 1, array)
        return count + 1, array

    _, array = flow.while_loop(lambda count, array: count < limit, trip, [g.constant(0, "int64"), array])
    yield arrays.array_length(array), arrays.array_read(array, first)
    outputs = "Out OutIndex:int32" if RELEASE == 1 else "Out"
    yield [g.op("tensor_array_to_tensor", outputs, X=array, axis=1, use_stack=flag) for flag in (False, True)]


@case(1)
def switch_that_assigns(g):
    x = both_signs(g)
    y = x * 2.0
    with flow.Switch() as switch, switch.case(is_positive(g, x)):
        flow.assign(x + 5.0, y)
    yield y


@case(1)
def static_rnn(g):
    x, initial, weight = g.input(4, (2, 3), 3), g.input((2, 3), 3), g.weight(3, 3)
    rnn = flow.StaticRNN()
    with rnn.step():
        before = rnn.memory(init=initial)
        after = flow.tanh(rnn.step_input(x) + flow.mul(before, weight))
        rnn.update_memory(before, after)
        rnn.output(after, before * 2.0)
    yield rnn()


@case(1)
def recurrent_cell(g):
    x, lengths = g.input(2, (4, 3), 3), g.given([4, 2], [1, 3], "int32")
    yield flow.rnn(flow.GRUCell(2), x, sequence_length=lengths, is_reverse=True)


@case(1)
def dynamic_rnn(g):
    x, weight, rnn = g.input((4, 2), 3, lod=1), g.weight(3, 3), flow.DynamicRNN()
    with rnn.block():
        row = rnn.step_input(x)
        before = rnn.memory(shape=[3], value=0.5)
        after = flow.tanh(row + flow.mul(before, weight))
        rnn.update_memory(before, after)
        rnn.output(after)
    yield rnn(), flow.sequence_last_step(rnn())


def _search(x):
    """`best` has no value before the loop, and `break` becomes a flag."""
    rows, product = [], paddle.ones([])
    for index in range(paddle.shape(x)[0]):
        best = x[index].abs().argmax()
        product = product * x[index].sum()
        rows.append(x[index] * 2)
        if x[index].sum() > 2:
            break
    if product > 0:  # noqa: SIM108 (The tracer converts statements.)
        sign = paddle.ones([1])
    else:
        sign = -paddle.ones([1])
    return best, paddle.stack(rows), product, sign


@case(2)
def traced_python(g):
    x = g.given([[1, -2, 0.5], [0, 1, 3], [9, 9, 9]], [[-1, 0, 0.5], [0, -3, 1]], "float32")
    yield paddle.jit.dy2static.Call(_search)(x)
