#!/usr/bin/env python3
"""Write the list of the ops that have a decomposition into docs/opsets.md."""

from __future__ import annotations

import argparse
import re
import sys
from collections import defaultdict
from pathlib import Path

from p2o.passes.legalize.registry import AVOIDABLE, DECOMPOSITIONS, load_rules

PAGE = Path(__file__).parent.parent / "docs/opsets.md"


def table() -> str:
    load_rules()
    by_file = defaultdict(list)
    for name in sorted(AVOIDABLE):
        by_file[DECOMPOSITIONS[name].__module__.rpartition(".")[2]].append(name)
    rows = [f"| {file.replace('_', ' ').capitalize()} | {', '.join(ops)} |\n" for file, ops in sorted(by_file.items())]
    return "".join(["| Family | Ops that can be avoided |\n|---|---|\n", *rows])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 if the list is out of date")
    page = re.sub(r"(?<=<!-- make generate -->\n)(\|.*\n)*", table(), PAGE.read_text())
    if not parser.parse_args().check:
        PAGE.write_text(page)
    elif page != PAGE.read_text():
        print(f"{PAGE} is out of date; run make generate", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
