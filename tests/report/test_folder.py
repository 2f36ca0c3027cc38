import errno
import json
from pathlib import Path

import pytest

from mvjax.report.folder import RESULTS, check_folder, replacing_results


def write(folder, text):
    with replacing_results(folder, overwrite=True) as staging:
        for name in RESULTS:
            (staging / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_results_are_replaced_and_other_files_kept(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    check_folder(tmp_path, overwrite=False)
    write(tmp_path, "old")
    write(tmp_path, "new")
    assert contents(tmp_path) == dict.fromkeys(RESULTS, "new") | {"notes.txt": "mine"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize("failing_move", range(2 * len(RESULTS)))
def test_a_failure_at_any_move_leaves_the_earlier_results(tmp_path, monkeypatch, failure, failing_move):
    write(tmp_path, "old")
    moves, replace = iter(range(100)), Path.replace

    def failing_replace(source, target):
        if next(moves) == failing_move:
            raise failure
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing_replace)
    with pytest.raises(type(failure)):
        write(tmp_path, "new")
    assert contents(tmp_path) == dict.fromkeys(RESULTS, "old")


def test_a_folder_with_a_results_name_is_never_replaced(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(IsADirectoryError, match=r"report\.html"):
        check_folder(tmp_path, overwrite=True)


def test_a_path_through_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file is not a writable folder"):
        check_folder(tmp_path / "file" / "out", overwrite=True)


def write_figures(folder, text, *names):
    with replacing_results(folder, overwrite=True) as staging:
        (staging / "figures").mkdir()
        figures = {f"figures/{name}.svg": name for name in names}
        for name in (*RESULTS, *figures):
            (staging / name).write_text(json.dumps({"run": text, "figures": figures}))


def runs_of(folder):
    return {path.name: json.loads(path.read_text())["run"] for path in folder.rglob("*") if path.is_file()}


def test_stale_figures_go_and_the_users_own_stay(tmp_path):
    write_figures(tmp_path, "old", "map", "map-k12")
    (tmp_path / "figures/map-final.svg").write_text('{"run": "mine"}')
    write_figures(tmp_path, "new", "map")
    assert runs_of(tmp_path / "figures") == {"map.svg": "new", "map-final.svg": "mine"}
    write(tmp_path, "none")
    assert runs_of(tmp_path / "figures") == {"map-final.svg": "mine"}


def test_an_emptied_folder_of_figures_goes(tmp_path):
    write_figures(tmp_path, "old", "map")
    write(tmp_path, "new")
    assert contents(tmp_path) == dict.fromkeys(RESULTS, "new")


def test_a_users_file_with_a_figures_name_is_never_replaced(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/survival.svg").write_text("mine")
    write(tmp_path, "old")
    with pytest.raises(FileExistsError, match=r"survival\.svg is not from an earlier run"):
        check_folder(tmp_path, overwrite=True, figures=True)
    with pytest.raises(FileExistsError):
        write_figures(tmp_path, "new", "survival")
    assert contents(tmp_path / "figures") == {"survival.svg": "mine"}


@pytest.mark.parametrize("failing_move", range(2 * len(RESULTS) + 4))
def test_a_failure_at_any_move_leaves_the_earlier_figures(tmp_path, monkeypatch, failing_move):
    write_figures(tmp_path, "old", "map", "tissue")
    before, moves, replace = runs_of(tmp_path), iter(range(100)), Path.replace

    def failing_replace(source, target):
        if next(moves) == failing_move:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", failing_replace)
    with pytest.raises(KeyboardInterrupt):
        write_figures(tmp_path, "new", "map", "survival")
    assert runs_of(tmp_path) == before
