"""Writes the table of options in docs/converting.md, and the signatures in docs/builder.md, from the code."""

import inspect
import re
from pathlib import Path

from p2o.passes.builder import Builder, Value
from p2o.passes.options import Options
from p2o.support.records import flags_of

DOCS = Path(__file__).parents[1] / "docs"
START, END = "<!-- `make generate` writes what follows. -->\n\n", "\n<!-- End of what it writes. -->\n"
INTERNAL = {
    "bind",
    "create",
    "fold",
    "from_tensor",
    "insert",
    "literal",
    "region",
    "remember_sizes",
    "scope",
    "source_of",
}
INTERNAL |= {"ssa", "unshaped", "info", "type", "is_alive", "is_empty_list", "is_only_measured", "is_size_of_an_axis"}
"""What only p2o's own passes call. A documented member has to stay."""


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def options_table() -> str:
    rows = [row("Option", "Keyword", "Effect"), "|---|---|---|\n"]
    for name, flag in flags_of(Options).items():
        spelling = f"--[no-]{flag.name[2:]}" if getattr(Options(), name) is True else flag.name
        rows.append(row(f"`{spelling} {flag.metavar}`" if flag.metavar else f"`{spelling}`", f"`{name}`", flag.help))
    return "".join(rows)


def members_table(owner: type, prefix: str) -> str:
    rows = [f"### {owner.__name__}\n\n", row("Member", "Gives", "Notes"), "|---|---|---|\n"]
    for name, member in inspect.getmembers_static(owner):
        function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        if name.startswith("_") or name in INTERNAL or not inspect.isfunction(function):
            continue
        parameters, _, result = str(inspect.signature(function)).replace("'", "").rpartition(" -> ")
        call = "" if isinstance(member, property) else re.sub(r"^\(self(, )?", "(", parameters)
        summary = " ".join(inspect.cleandoc(function.__doc__ or "").partition("\n\n")[0].split())
        rows.append(row(f"`{prefix}.{name}{call}`", f"`{result}`", summary))
    return "".join(rows)


def pages() -> dict[Path, str]:
    tables = {
        "converting.md": options_table(),
        "builder.md": f"{members_table(Builder, 'onnx')}\n{members_table(Value, 'x')}",
    }
    written = {}
    for name, table in tables.items():
        before, _, rest = (DOCS / name).read_text("utf-8").partition(START)
        written[DOCS / name] = before + START + table + END + rest.partition(END)[2]
    return written


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")
