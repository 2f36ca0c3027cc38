import os
import platform
import subprocess
import sys

from mvjax.ops.scratch import scratch_folder

KILLED = """
import os, pathlib, sys
from mvjax.ops.scratch import scratch_folder
with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "half.csv").touch()
    os._exit(0)
"""


def leave_behind(parent):
    subprocess.run([sys.executable, "-c", KILLED, parent], check=True)
    (left,) = parent.glob(".mvjax-*-*")
    return left


def test_the_folder_of_a_killed_process_goes_and_all_others_stay(tmp_path):
    (users := tmp_path / ".mvjax-settings").mkdir()
    os.utime(users, (0, 0))
    leave_behind(tmp_path)
    with scratch_folder(tmp_path) as first, scratch_folder(tmp_path) as second:
        assert set(tmp_path.iterdir()) == {users, first, second}
    assert list(tmp_path.iterdir()) == [users]


def test_the_folder_of_another_host_goes_only_when_it_is_old(tmp_path, monkeypatch):
    left = leave_behind(tmp_path)
    monkeypatch.setattr(platform, "node", lambda: "elsewhere")
    with scratch_folder(tmp_path):
        assert left.exists()
    os.utime(left, (0, 0))
    with scratch_folder(tmp_path):
        assert not left.exists()
