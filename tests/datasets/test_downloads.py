import hashlib
import os
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mvjax.datasets import files

CONTENT = b"hello\n"
CHECKSUMS = [
    {"sha256": hashlib.sha256(CONTENT).hexdigest()},
    {"git_blob_id": "ce013625030ba8dba906f756967f9e9ca394464a"},  # From `git hash-object`.
]
FAILURES = pytest.mark.parametrize(
    "spoil", [Path.unlink, lambda path: path.write_bytes(CONTENT[:3])], ids=["gone", "corrupt"]
)


@pytest.fixture(params=CHECKSUMS, ids=["sha256", "git blob id"])
def served(request, tmp_path, monkeypatch):
    """The file that a server on loopback offers as sample.mat."""
    path = tmp_path / "server" / "repository" / "sample.mat"
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "server"))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setattr(files, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(files, "SOURCES", {"sample.mat": files.Source("repository", **request.param)})
    monkeypatch.setattr(files.platformdirs, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("MVJAX_DATA", raising=False)
    yield path
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served):
    assert files.locate("sample.mat").read_bytes() == CONTENT
    served.unlink()
    assert files.locate("sample.mat").read_bytes() == CONTENT


@FAILURES
def test_a_failed_download_is_tried_again(served, spoil, monkeypatch):
    spoil(served)
    monkeypatch.setattr(time, "sleep", lambda seconds: served.write_bytes(CONTENT))
    assert files.locate("sample.mat").read_bytes() == CONTENT


@FAILURES
def test_a_failed_download_says_what_to_do_and_leaves_no_file(served, spoil, tmp_path):
    spoil(served)
    with pytest.raises(OSError, match=r"Fetch http://127.0.0.1:\d+/repository/sample.mat and put it in .*MVJAX_DATA"):
        files.locate("sample.mat")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_the_local_folder_comes_first_and_is_never_written(served, tmp_path, monkeypatch):
    local = tmp_path / "local"
    local.mkdir()
    monkeypatch.setenv("MVJAX_DATA", str(local))
    assert files.locate("sample.mat").read_bytes() == CONTENT
    assert not list(local.iterdir())
    (local / "sample.mat").write_bytes(b"mine")
    assert files.locate("sample.mat").read_bytes() == b"mine"


@pytest.mark.parametrize("name", [name for name, source in files.SOURCES.items() if source.sha256])
def test_the_pinned_checksums_are_those_of_the_real_files(name):
    if "MVJAX_DATA" not in os.environ or not (path := Path(os.environ["MVJAX_DATA"], name)).exists():
        pytest.skip(f"MVJAX_DATA does not hold {name}")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == files.SOURCES[name].sha256
