"""Runs the examples of docs/guide.md as they are printed."""

import re
from pathlib import Path

import pytest

GUIDE = (Path(__file__).parents[2] / "docs" / "guide.md").read_text(encoding="utf-8")
SECTIONS = {section.partition("\n")[0]: section for section in GUIDE.split("\n## ")}


@pytest.mark.parametrize(
    ("title", "out", "n_clusters"),
    [
        ("CITE-seq with donors", "cells", 4),
        ("A tissue", "domains", 4),
        ("A cohort with survival", "subtypes", 3),
        ("A multiplex network", "teams", 4),
    ],
)
def test_example(mvjax, empty_folder, title, out, n_clusters):
    if "mudata" in SECTIONS[title]:
        pytest.importorskip("mudata", reason="the anndata extra is not installed")
    printed, variables = "", {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", SECTIONS[title], re.DOTALL):
        if language == "python":
            exec(code, variables)
        elif language == "sh":
            lines = code.replace("\\\n", "").splitlines()
            printed = "".join(mvjax.succeeds(line.removeprefix("mvjax ")) for line in lines)
        else:
            assert code in printed
    summary = mvjax.summary(out)
    assert summary["n_clusters"] == n_clusters
    assert summary["scores"]["ari"] > 0.9
