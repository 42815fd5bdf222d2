"""Determinants, inverses and linear systems. ONNX has only Det, so the others are loops over the columns."""

from __future__ import annotations

from p2o.dialects.core.dtypes import FLOAT64
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.formulas.axes import positions
from p2o.passes.lowerings._axes import broadcast_to
from p2o.passes.lowerings.math.products import transposed


def _identity(onnx: Builder, like: Value) -> Value:
    return onnx.cast(onnx.Equal(positions(onnx, like, -2), positions(onnx, like, -1)), like.dtype)


def _eliminate(onnx: Builder, matrix: Value) -> list[Value]:
    """Gauss-Jordan elimination with partial pivoting.

    Gives the reduced matrix, and for each of its first columns the pivot, negated if rows were swapped for it.
    """
    rows = positions(onnx, matrix, -2)
    row_axis, column_axis = matrix.rank - 2, matrix.rank - 1

    def clear_column(index: Value, rest: Value, pivots: Value) -> Trip:
        here, is_current = onnx.vector(index), onnx.Equal(rows, index)
        sizes = onnx.Where(rows < index, -1, onnx.Abs(onnx.Gather(rest, here, axis=column_axis)))
        best = onnx.Max(onnx.ArgMax(sizes, axis=row_axis), index)  # ArgMax may pass over NaN, to a finished row.
        pivot_row = onnx.ReduceSum(onnx.Where(onnx.Equal(rows, best), rest, 0), [row_axis])
        pivot = onnx.Gather(pivot_row, here, axis=column_axis)
        divisor = onnx.Where(onnx.Equal(pivot, 0), 1, pivot)
        rest = onnx.Where(onnx.Equal(rows, best), onnx.Gather(rest, here, axis=row_axis), rest)
        # In the order of Paddle's LU decomposition, so that the same matrices come out as singular.
        cleared = rest - onnx.Gather(rest, here, axis=column_axis) / divisor * pivot_row
        rest = onnx.Where(is_current, pivot_row / divisor, cleared)
        return Trip([rest, onnx.Where(is_current, onnx.Where(best > index, -pivot, pivot), pivots)])

    return onnx.loop(clear_column, [matrix, onnx.full([*matrix.shape[:-1], 1], 1, matrix.dtype)], trips=rows.shape[0])


@lowers("solve")
def solve(onnx: Builder, x: Value, y: Value) -> Value:
    if y.rank == 1 or (y.rank == x.rank - 1 and y.shape == x.shape[:-1]):
        return onnx.squeeze(_solve_columns(onnx, x, onnx.unsqueeze(y, y.rank)), x.rank - 1)
    return _solve_columns(onnx, x, y)


def _solve_columns(onnx: Builder, x: Value, y: Value) -> Value:
    if x.shape[:-2] != y.shape[:-2]:
        x, y = onnx.Expand(x, [*y.shape[:-2], 1, 1]), onnx.Expand(y, [*x.shape[:-2], 1, 1])
    reduced, pivots = _eliminate(onnx, onnx.concat([x, y], x.rank - 1))
    onnx.guard(~onnx.Equal(pivots, 0), "got a singular matrix")
    return onnx.slice(reduced, x.rank - 1, x.shape[-1]).assume(y.shape)


@lowers("inverse")
def inverse(onnx: Builder, x: Value) -> Value:
    return _solve_columns(onnx, x, _identity(onnx, x))


@lowers("triangular_solve")
def triangular_solve(onnx: Builder, x: Value, y: Value, *, upper: bool, transpose: bool, unitriangular: bool) -> Value:
    if unitriangular:
        triangle = onnx.Trilu(x, 1 if upper else -1, upper=upper) + _identity(onnx, x)
    else:
        triangle = onnx.Trilu(x, 0, upper=upper)
        # Elimination swaps rows, and its rounding could hide a zero on the diagonal.
        is_off_diagonal = ~onnx.Equal(positions(onnx, x, -2), positions(onnx, x, -1))
        onnx.guard(is_off_diagonal | ~onnx.Equal(x, 0), "got a singular matrix")
    return _solve_columns(onnx, transposed(onnx, triangle, transpose), y)


@lowers("cholesky")
def cholesky(onnx: Builder, x: Value, *, upper: bool) -> Value:
    rows, columns = positions(onnx, x, -2), positions(onnx, x, -1)

    def factor_column(index: Value, matrix: Value) -> Trip:
        """The columns before `index` hold the factor, and the others what remains to be factored."""
        column = onnx.Gather(matrix, onnx.vector(index), axis=x.rank - 1)
        corner = onnx.Gather(column, onnx.vector(index), axis=x.rank - 2)
        column = onnx.Where(rows < index, 0, column / onnx.Sqrt(corner))
        return Trip([onnx.Where(onnx.Equal(columns, index), column, matrix - column * transposed(onnx, column))])

    [factor] = onnx.loop(factor_column, [transposed(onnx, x, upper)], trips=x.shape[-1])
    onnx.guard(~onnx.Equal(rows, columns) | (factor > 0), "got a matrix that is not positive definite")
    return transposed(onnx, factor, upper)


@lowers("cholesky_solve")
def cholesky_solve(onnx: Builder, x: Value, factor: Value, *, upper: bool) -> Value:
    for transpose in (upper, not upper):
        x = triangular_solve(onnx, factor, x, upper=upper, transpose=transpose, unitriangular=False)
    return x


@lowers("matrix_power")
def matrix_power(onnx: Builder, x: Value, *, n: int) -> Value:
    if n == 0:
        return broadcast_to(onnx, _identity(onnx, x), x.shape)
    result = base = x if n > 0 else inverse(onnx, x)
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


@lowers("det")
def det(onnx: Builder, x: Value) -> Value:
    if x.dtype is FLOAT64:  # ONNX Runtime's Det has only float32.
        return onnx.ReduceProd(_eliminate(onnx, x)[1], [x.rank - 2, x.rank - 1], keepdims=False)
    return onnx.Det(x)


@lowers("slogdet_v2")
def sign_and_log_of_det(onnx: Builder, x: Value) -> tuple[Value, Value]:
    """From the pivots, since the determinant itself may overflow."""
    pivots, axes = _eliminate(onnx, x)[1], [x.rank - 2, x.rank - 1]
    sign = onnx.ReduceProd(onnx.Sign(pivots), axes, keepdims=False)
    return sign, onnx.ReduceSum(onnx.Log(onnx.Abs(pivots)), axes, keepdims=False)


@lowers("slogdet")
def slogdet(onnx: Builder, x: Value) -> Value:
    return onnx.stack(sign_and_log_of_det(onnx, x), 0)
