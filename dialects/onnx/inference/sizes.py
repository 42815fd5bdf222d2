"""Sizes that are known only at run time, as polynomials, so that equal sizes are seen to be equal."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from functools import lru_cache

from p2o.support.diagnostics import Refusal

_LONGEST_NAME = 300
_MOST_TERMS = 32
_serials = itertools.count()
_remembered = lru_cache(maxsize=1 << 12)  # Layer after layer does the same sums with the same sizes.


class Atom(str):
    """An unknown that is never negative. Its text is its identity, and sorts by age."""

    quotient_of: tuple[Dim, Dim] | None = None
    broadcast_of: frozenset[Size] = frozenset()


Monomial = tuple[Atom, ...]


class Size:
    """Supports +, -, *, // and % with ints and sizes. `==` means provably equal; ordering is refused."""

    __slots__ = ("_hash", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._hash = hash(frozenset(terms.items()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Size) and self.terms == other.terms)

    def __repr__(self) -> str:
        return "+".join("*".join((str(factor), *atoms)) for atoms, factor in sorted(self.terms.items()))

    def __add__(self, other: Dim) -> Dim:
        return _add(self, other) if isinstance(other, _DIMS) else NotImplemented

    def __mul__(self, other: Dim) -> Dim:
        return _multiply(self, other) if isinstance(other, _DIMS) else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, divisor: Dim) -> Dim:
        return _floor_divide(self, divisor) if isinstance(divisor, _DIMS) else NotImplemented

    def __rfloordiv__(self, dividend: int) -> Dim:
        return _floor_divide(dividend, self)

    def __mod__(self, divisor: Dim) -> Dim:
        return self - self // divisor * divisor

    def __rmod__(self, dividend: int) -> Dim:
        return dividend - dividend // self * self

    def __index__(self) -> int:
        raise Refusal("needs a size that is known only at run time; fix it with --input-shape")

    def __lt__(self, other: Dim) -> bool:
        return self.__index__() < 0

    __le__ = __gt__ = __ge__ = __lt__

    @property
    def depends_on_data(self) -> bool:
        """Whether it follows from more than the sizes of the model's inputs, like a count of detections."""
        return any("#" in atom for atoms in self.terms for atom in atoms)


Dim = int | Size
_DIMS = (int, Size)


def _terms(dim: Dim) -> dict[Monomial, int]:
    return dim.terms if isinstance(dim, Size) else {(): dim}


def _collect(terms: Iterable[tuple[Monomial, int]]) -> Dim:
    total: dict[Monomial, int] = {}
    for atoms, factor in terms:
        total[atoms] = total.get(atoms, 0) + factor
    total = {atoms: factor for atoms, factor in total.items() if factor}
    if len(total) > _MOST_TERMS or any(len(atoms) > _MOST_TERMS for atoms in total):
        return unknown()
    return Size(total) if any(total) else total.get((), 0)


@_remembered
def _add(size: Size, other: Dim) -> Dim:
    return _collect([*size.terms.items(), *_terms(other).items()])


@_remembered
def _multiply(size: Size, other: Dim) -> Dim:
    pairs = itertools.product(size.terms.items(), _terms(other).items())
    return _collect((tuple(sorted(a + b)), m * n) for (a, m), (b, n) in pairs)


def _atom(text: str, quotient_of: tuple[Dim, Dim] | None = None) -> Size:
    atom = Atom(text if len(text) <= _LONGEST_NAME else f"{next(_serials):012}#")
    atom.quotient_of = quotient_of
    return Size({(atom,): 1})


def unknown(*, of_input: bool = False) -> Size:
    """A size that equals no other."""
    return _atom(f"{next(_serials):012}{'' if of_input else '#'}")


def function_of(name: str, *arguments: object) -> Size:
    """A size that equals the same function of the same arguments, and no other."""
    return _atom(f"{name}{arguments}")


def broadcast_size(a: Size, b: Size) -> Size:
    """The size that both broadcast to. It is the same in whatever order, and however often, its parts were met."""
    first, second = (atom.broadcast_of if (atom := as_atom(size)) else frozenset() for size in (a, b))
    parts = (first or {a}) | (second or {b})
    if parts in (first, second):
        return a if parts == first else b
    if len(parts) > _MOST_TERMS:
        return unknown()
    size = function_of("broadcast", *sorted(parts, key=repr))
    [(atom,)] = size.terms
    atom.broadcast_of = frozenset(parts)
    return size


def as_atom(dim: Dim) -> Atom | None:
    if isinstance(dim, Size) and len(dim.terms) == 1:
        ((atoms, factor),) = dim.terms.items()
        if factor == 1 and len(atoms) == 1:
            return atoms[0]
    return None


def never_negative(dim: Dim) -> bool:
    return all(factor >= 0 for factor in _terms(dim).values())


def exact_quotient(dividend: Dim, divisor: Dim) -> Dim | None:
    """None unless the divisor is seen to be a factor."""
    if divisor == 0:
        return None
    remainder, quotient = dividend, list[tuple[Monomial, int]]()
    divisor_atoms, divisor_factor = _leading_term(divisor)
    while remainder != 0 and len(quotient) <= _MOST_TERMS:
        atoms, factor = _leading_term(remainder)
        rest = list(atoms)
        for atom in divisor_atoms:
            if atom not in rest:
                return None
            rest.remove(atom)
        if factor % divisor_factor:
            return None
        quotient.append((tuple(rest), factor // divisor_factor))
        remainder = remainder - _collect(quotient[-1:]) * divisor
    return _collect(quotient) if remainder == 0 else None


def _leading_term(dim: Dim) -> tuple[Monomial, int]:
    return max(_terms(dim).items(), key=lambda term: (len(term[0]), term[0]))


@_remembered
def _floor_divide(dividend: Dim, divisor: Dim) -> Dim:
    if isinstance(divisor, Size):
        exact = exact_quotient(dividend, divisor)
        return _divide_by_size(dividend, divisor) if exact is None else exact
    if divisor < 0:
        return -dividend // -divisor
    whole = _collect((atoms, factor // divisor) for atoms, factor in _terms(dividend).items())
    rest = dividend - whole * divisor
    if isinstance(rest, int):
        return whole
    offset = rest.terms.get((), 0)
    inner = as_atom(rest - offset)
    if inner and inner.quotient_of and isinstance(first := inner.quotient_of[1], int):
        return whole + (inner.quotient_of[0] + offset * first) // (first * divisor)
    return whole + _atom(f"({rest})/{divisor}", (rest, divisor))


def _divide_by_size(dividend: Dim, divisor: Size) -> Dim:
    """A dividend that may be negative is lifted by a multiple of the divisor, which is then taken off again."""
    deficit = _collect((atoms, -factor) for atoms, factor in _terms(dividend).items() if factor < 0)
    lifted = dividend + deficit * divisor
    return _atom(f"({lifted})/({divisor})", (lifted, divisor)) - deficit


def product(dims: Iterable[Dim]) -> Dim:
    total: Dim = 1
    for dim in dims:
        total = total * dim
    return total


def differ(a: Dim | None, b: Dim | None) -> bool:
    """Whether two sizes are known to be unequal."""
    return isinstance(a, int) and isinstance(b, int) and a != b


def spelled(dims: Iterable[Dim | None]) -> str:
    """A shape as messages show it: `[?, 3]`."""
    return f"[{', '.join(str(dim) if isinstance(dim, int) else '?' for dim in dims)}]"
