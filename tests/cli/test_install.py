"""The package works when installed outside the checkout, with only the dependencies that it declares."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mvjax.report.folder import RESULTS

CHECKOUT = Path(__file__).parents[2]


def run(*command):
    subprocess.run(command, check=True)


def wheel():
    run("uv", "build", "--wheel", "--out-dir", "dist", CHECKOUT)
    return next(Path("dist").glob("*.whl"))


def git_url():
    """Of a fresh repository with the present sources, so that uncommitted changes are tested too."""
    shutil.copytree(CHECKOUT / "mvjax", "clone/mvjax")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, "clone")
    for step in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm sources"):
        run("git", "-C", "clone", *step.split())
    return f"git+{Path('clone').resolve().as_uri()}"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("uv"), reason="uv is not on PATH")
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_demo_and_clusters_a_folder(mvjax, samples, source):
    run("uv", "venv", "--python", sys.executable, "venv")
    run("uv", "pip", "install", "--python", "venv", source())
    Path("tables").mkdir()
    for name in ("rna.csv", "protein.csv"):
        shutil.move(name, "tables")
    run("venv/bin/mvjax", "demo", "--out", "demo", "--no-cache")
    run("venv/bin/mvjax", "cluster", "tables", "-k", "3", "--labels", "truth.csv", "--no-cache")
    for out in ("demo/vmccd", "demo/lgmgc", "mvjax-out"):
        assert set(mvjax.files(out)) == set(RESULTS)
        assert mvjax.summary(out)["scores"]["nmi"] > 0.7
