"""Imports run one way: each part may use only those listed for it in docs/architecture.md."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ROWS = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.M)
MAY_IMPORT = {part: set(re.findall(r"`(\w+)`", others)) for part, others in ROWS}
PARTS = sorted(path.stem for path in (ROOT / "mvjax").iterdir() if not path.name.startswith(("_", "py.")))


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                dotted = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                yield from re.findall(r"^mvjax\.(\w+)", dotted)


@pytest.mark.parametrize("part", PARTS)
def test_a_part_imports_only_those_below_it(part):
    files = [*ROOT.glob(f"mvjax/{part}.py"), *ROOT.glob(f"mvjax/{part}/*.py")]
    used = {name for path in files for name in imported_parts(path) if name in PARTS} - {part}
    order = list(MAY_IMPORT)
    assert used <= MAY_IMPORT[part] <= set(order[order.index(part) + 1 :])
