import re
from pathlib import Path

import pytest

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
