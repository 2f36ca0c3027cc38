import errno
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
