import re
from pathlib import Path

from consistency import table
from p2o.passes.conversion.operator_table import format_table, read_support
from p2o.passes.conversion.registry import load_lowerings
from support import run_command

ROOT = Path(__file__).parents[2]
# These are no operators, and Paddle's API has no function that makes them. Whole models test them.
STRUCTURE = {"none", "parameter", "tuple_slice"}


def built_in_lowerings():
    """Ops that only legacy programs have are tested with the reader of those."""
    return {name for name, entry in load_lowerings().items() if entry.is_built_in and not name.startswith("legacy.")}


def test_each_lowering_has_a_lit_test():
    text = "".join(file.read_text("utf-8") for file in ROOT.glob("test/passes/lowerings/*/*.mlir"))
    assert not built_in_lowerings() - set(re.findall(r'"paddle\.(\w+?)_?"', text))


def test_each_lowering_has_a_row():
    assert set(table.tested_dtypes()) == built_in_lowerings() - STRUCTURE


def test_the_operator_table_is_current():
    """Its opsets are checked as each row runs."""
    assert {op: support.dtypes for op, support in read_support().items()} == table.tested_dtypes(), "run make generate"
    assert (ROOT / "docs/operators.md").read_text("utf-8").endswith(format_table()), "run make generate"


def test_list_ops_prints_the_table():
    assert "| `conv2d` " in (printed := run_command("p2o", "--list-ops", check=True).stdout)
    assert printed == format_table()
