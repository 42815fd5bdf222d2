"""A rule can't be added without saying what it matches, or without tests."""

import runpy
from pathlib import Path

import pytest

from p2o.support.lazy import import_package
from support.rules import Match, Miss, rule_sets_of

RULES = {
    entry.rule
    for module in import_package("p2o.passes.optimize")
    for rule_set in rule_sets_of(module)
    for entry in rule_set.entries
}
UNCONDITIONAL = {"identity", "cast_like"}
"""These match every op of their kind, so nothing is a near miss."""


@pytest.mark.parametrize("module", sorted({rule.__module__ for rule in RULES}))
def test_each_rule_shows_its_pattern_and_has_a_match_and_a_near_miss(module):
    *folders, name = module.removeprefix("p2o.passes.optimize.").split(".")
    tests = runpy.run_path(Path(__file__).parent.joinpath(*folders, f"test_{name}.py"))
    assert "test_rule" in tests
    for rule in (rule for rule in RULES if rule.__module__ == module):
        assert "->" in (rule.__doc__ or "").split("\n\n")[0], f"{rule.__name__} doesn't show what it matches"
        wanted = {Match} if rule.__name__ in UNCONDITIONAL else {Match, Miss}
        assert set(map(type, tests["CASES"].get(rule, ()))) == wanted, f"{rule.__name__} lacks a case"
