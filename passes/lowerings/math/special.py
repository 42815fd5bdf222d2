"""Special functions that ONNX lacks, as series that converge to the precision of the element type."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from p2o.dialects.core.dtypes import FLOAT64
from p2o.passes.builder import Builder, Value
from p2o.passes.builder.control_flow import Trip
from p2o.passes.conversion.registry import lowers
from p2o.passes.lowerings._promotion import floating, promoted, widened
from p2o.passes.lowerings.math.reductions import any_true

_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730}
_GAMMA_SHIFT = 8
"""Stirling's series is accurate from here on. Smaller arguments are moved up by the recurrence."""
_CONVERGED = 1e-15
_BESSEL_ANGLES = 64
_BESSEL_IS_ASYMPTOTIC = 200


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term comes first."""
    result = x * coefficients[-1]
    for coefficient in reversed(coefficients[1:-1]):
        result = (result + coefficient) * x
    return result + coefficients[0]


@lowers("erfinv")
def erfinv(onnx: Builder, x: Value) -> Value:
    """erfinv(x) / x is so smooth in log(2 pi - log(1 - x^2)) that one polynomial fits it for all x."""
    from statistics import NormalDist

    def ratio(u: float) -> float:
        depth = math.exp(u) - math.tau
        magnitude = math.sqrt(-math.expm1(-depth))
        tail = math.exp(-depth) / (1 + magnitude) / 2
        return -NormalDist().inv_cdf(tail) / math.sqrt(2) / magnitude

    wide = widened(onnx, x)
    domain = [math.log(math.tau - math.log(gap)) for gap in (1, np.finfo(wide.dtype.numpy).eps)]
    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(ratio), wide.dtype.bits // 2, domain)
    offset, factor = fit.mapparms()
    u = onnx.Log(math.tau - onnx.Log((1 - wide) * (1 + wide)))
    inside = _polynomial(u * factor + offset, np.polynomial.chebyshev.cheb2poly(fit.coef).tolist())
    return onnx.cast(wide * onnx.Where(onnx.Abs(wide) >= 1, math.inf, inside), x.dtype)


def _gamma_arguments(onnx: Builder, x: Value) -> tuple[Value, Value, Value]:
    """For z = x, or 1 - x if x is negative: z moved up, the steps on the way (in a new axis), and pi x modulo pi."""
    z = onnx.Where(x < 0, 1 - x, x)
    return z + _GAMMA_SHIFT, onnx.unsqueeze(z, -1) + np.arange(_GAMMA_SHIFT), (x - onnx.Round(x)) * math.pi


@lowers("lgamma", "gammaln")
def lgamma(onnx: Builder, x: Value) -> Value:
    x = floating(onnx, x)
    z, steps, angle = _gamma_arguments(onnx, x)
    series = _polynomial(1 / (z * z), [number / (n * (n - 1)) for n, number in _BERNOULLI.items()]) / z
    stirling = (z - 0.5) * onnx.Log(z) - z + math.log(math.tau) / 2 + series
    direct = stirling - onnx.ReduceSum(onnx.Log(steps), [-1], keepdims=False)
    reflected = onnx.Log(math.pi / onnx.Abs(onnx.Sin(angle))) - direct
    return onnx.Where(onnx.IsInf(x), math.inf, onnx.Where(x < 0, reflected, direct))


@lowers("digamma")
def digamma(onnx: Builder, x: Value, *, signed_pole: bool = True) -> Value:
    """Without `signed_pole`, it is NaN at zero, as it is at the negative whole numbers."""
    x = floating(onnx, x)
    z, steps, angle = _gamma_arguments(onnx, x)
    series = _polynomial(1 / (z * z), [0, *(number / n for n, number in _BERNOULLI.items())])
    direct = onnx.Log(z) - 0.5 / z - series - onnx.ReduceSum(1 / steps, [-1], keepdims=False)
    reflected = onnx.Where(onnx.Equal(angle, 0), math.nan, direct - math.pi * onnx.Cos(angle) / onnx.Sin(angle))
    return onnx.Where(x < 0 if signed_pole else x <= 0, reflected, direct)


def _hurwitz_zeta(onnx: Builder, power: int, z: Value) -> Value:
    """The sum of (z + k) ** -power: the first terms as they are, and the rest by Euler and Maclaurin's formula."""
    first = onnx.ReduceSum(
        onnx.Pow(onnx.unsqueeze(z, -1) + np.arange(_GAMMA_SHIFT), float(-power)), [-1], keepdims=False
    )
    z = z + _GAMMA_SHIFT
    terms = [1 / (power - 1), *(number * math.comb(power + n - 2, n - 1) / n for n, number in _BERNOULLI.items())]
    return first + onnx.Pow(z, float(1 - power)) * (_polynomial(1 / (z * z), terms) + 0.5 / z)


@lowers("polygamma")
def polygamma(onnx: Builder, x: Value, *, n: int) -> Value:
    """For a negative x, the sum over all whole k, which has the period 1, less that over the negative k."""
    if n == 0:
        return digamma(onnx, x)
    x, sign = floating(onnx, x), (-1) ** (n + 1)
    wide = onnx.cast(x, FLOAT64)
    part = wide - onnx.Floor(wide)
    sums = _hurwitz_zeta(onnx, n + 1, onnx.stack([onnx.Where(wide < 0, part, wide), 1 - part, 1 - wide], 0))
    upward, downward, surplus = (onnx.Gather(sums, index) for index in range(3))
    zeta = onnx.Where(wide < 0, upward + (downward - surplus) * sign, upward)
    return onnx.cast(zeta * (sign * math.gamma(n + 1)), x.dtype)


@lowers("gammaincc", limits="takes time in proportion to the root of the largest x")
def gammaincc(onnx: Builder, shape: Value, bound: Value) -> Value:
    """Near 0 from the series for its complement, and far out from a continued fraction by Lentz's method."""
    a, x = onnx.cast(shape, FLOAT64), onnx.cast(bound, FLOAT64)
    is_far = x > a + 1
    near, far = onnx.Where(is_far, 0, x), onnx.Where(is_far, x + 1 - a, math.nan)

    def refine(index: Value, term: Value, series: Value, upper: Value, lower: Value, fraction: Value) -> Trip:
        n = onnx.cast(index + 1, FLOAT64)
        term, numerator, denominator = term * near / (a + n), n * (a - n), far + n * 2
        upper, lower = denominator + numerator / upper, denominator + numerator / lower
        is_moving = (term > series * _CONVERGED) | (onnx.Abs(upper / lower - 1) > _CONVERGED)
        return Trip([term, series + term, upper, lower, fraction * upper / lower], any_true(onnx, is_moving))

    ones = onnx.full(near.shape, 1, FLOAT64)
    _, series, _, _, fraction = onnx.loop(refine, [ones, ones, ones * math.inf, far, 1 / far])
    scale = onnx.Exp(a * onnx.Log(x) - x - lgamma(onnx, a + 1))
    upper_tail = onnx.Where(onnx.IsInf(x), 0, scale * a * fraction)
    return onnx.cast(onnx.Where(is_far, upper_tail, 1 - scale * series), shape.dtype)


@lowers("nextafter")
def nextafter(onnx: Builder, x: Value, y: Value) -> Value:
    """Adds a little over half a unit in the last place. Small numbers are scaled up, so that this doesn't underflow."""
    x, y = promoted(onnx, x, y)
    limits = np.finfo(x.dtype.numpy)
    eps, largest = float(limits.eps), float(limits.max)
    scale = onnx.Where(onnx.Abs(x) < 1, onnx.constant(eps**-2, x.dtype), 1)
    step = onnx.Max(onnx.Abs(x * scale) * (eps / 2 * (1 + eps)), scale * float(limits.smallest_normal) * eps)
    moved = (x * scale + onnx.Where(y > x, step, -step)) / scale
    moved = onnx.Where(onnx.IsInf(x), onnx.Sign(x) * largest, moved)
    return onnx.Where(onnx.Equal(x, y) | onnx.IsNaN(y), y, moved)


def _scaled_bessel(onnx: Builder, x: Value, order: int) -> Value:
    """exp(-|x|) I(x), from Poisson's integral by the midpoint rule, or far out from Hankel's expansion."""
    size, angles = onnx.Abs(x), (np.arange(_BESSEL_ANGLES) + 0.5) * math.pi / _BESSEL_ANGLES
    integrand = onnx.Exp(onnx.unsqueeze(size, -1) * (np.cos(angles) - 1)) * np.sin(angles) ** (2 * order)
    near = onnx.ReduceMean(integrand, [-1], keepdims=False)
    terms = np.cumprod([1, *(((2 * k - 1) ** 2 - 4 * order) / (8 * k) for k in range(1, 5))])
    far = _polynomial(1 / size, terms.tolist()) / onnx.Sqrt(size * math.tau)
    return onnx.Where(size < _BESSEL_IS_ASYMPTOTIC, *((near * x, far * onnx.Sign(x)) if order else (near, far)))


def _lower_bessel(order: int) -> None:
    @lowers(f"i{order}e")
    def scaled(onnx: Builder, x: Value) -> Value:
        return _scaled_bessel(onnx, floating(onnx, x), order)

    @lowers(f"i{order}")
    def plain(onnx: Builder, x: Value) -> Value:
        return scaled(onnx, x) * onnx.Exp(onnx.Abs(floating(onnx, x)))


_lower_bessel(0)
_lower_bessel(1)
