"""Picks the best subset of a graph's nodes, by a minimum cut."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Mapping
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T", bound=Hashable)
_SOURCE, _SINK = object(), object()
_Capacities = Mapping[Hashable, Mapping[Hashable, int]]


def best_subset(profits: Mapping[T, float], borders: Iterable[tuple[T, T, float]]) -> list[T]:
    """The nodes whose profits, less the cost of each border that has just one of its ends among them, are highest."""
    capacities: dict[Hashable, dict[Hashable, int]] = defaultdict(lambda: defaultdict(int))
    for node, profit in profits.items():
        capacities[_SOURCE][node], capacities[node][_SINK] = max(round(profit), 0), max(-round(profit), 0)
    for a, b, cost in borders:
        capacities[a][b] += round(cost)
        capacities[b][a] += round(cost)
    while _SINK in (came_from := _search(capacities)):
        path = [_SINK]
        while path[-1] is not _SOURCE:
            path.append(came_from[path[-1]])
        flow = min(capacities[tail][head] for head, tail in pairwise(path))
        for head, tail in pairwise(path):
            capacities[tail][head] -= flow
            capacities[head][tail] += flow
    return [node for node in profits if node in came_from]


def _search(capacities: _Capacities) -> dict[Hashable, Hashable]:
    """Breadth first from the source, along edges with room left: each node reached, with the one before it."""
    came_from: dict[Hashable, Hashable] = {_SOURCE: _SOURCE}
    queue: deque[Hashable] = deque([_SOURCE])
    while queue and _SINK not in came_from:
        node = queue.popleft()
        for neighbour, room in capacities[node].items():
            if room and neighbour not in came_from:
                came_from[neighbour] = node
                queue.append(neighbour)
    return came_from
