import dataclasses
import re
from pathlib import Path

import pytest

from mvjax.methods import lgmgc, vmccd

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize(
    "code",
    re.findall(r"```python\n(.*?)```", (DOCS / "api.md").read_text("utf-8"), re.S),
    ids=lambda code: str(len(code)),
)
def test_the_api_examples_run_and_their_assertions_hold(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize(("method", "page"), [(lgmgc, "lgmgc.md"), (vmccd, "vmccd.md")])
def test_every_option_is_listed_with_its_values(method, page):
    text = (DOCS / page).read_text("utf-8")
    for name, value in dataclasses.asdict(method.Config()).items():
        assert f"| `{name}` | {value} | {getattr(method.PAPER, name)} |" in text
