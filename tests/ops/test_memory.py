from types import SimpleNamespace

import psutil
import pytest

from mvjax.io.guards import check_size
from mvjax.ops import devices, memory

GB = 10**9


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Lays out the kernel's files, on a host of 64 GB."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB))
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)

    def lay_out(memberships, limits):
        for name, content in (limits | {"memberships": memberships}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return lay_out


@pytest.mark.parametrize(
    ("memberships", "limits", "expected"),
    [
        ("0::/", {"memory.max": 2 * GB}, 2),
        ("0::/", {"memory.max": "max"}, 64),
        ("0::/job/step", {"job/memory.max": 4 * GB, "job/step/memory.max": "max", "other/memory.max": GB}, 4),
        ("4:memory:/job\n1:cpu:/\n0::/", {"memory/job/memory.limit_in_bytes": 8 * GB}, 8),
        ("4:memory:/docker/ab12", {"memory/memory.limit_in_bytes": 3 * GB}, 3),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, 64),
    ],
    ids=["container", "no limit", "job", "version 1: job", "version 1: container", "version 1: no limit"],
)
def test_the_least_limit_counts(cgroups, memberships, limits, expected):
    cgroups(memberships, limits)
    assert memory.host_memory() == expected * GB


def test_without_cgroups_all_installed_memory_counts(cgroups):
    assert memory.host_memory() == 64 * GB


def test_reading_and_training_keep_to_the_cgroup(cgroups):
    cgroups("0::/", {"memory.max": GB // 2})
    with pytest.raises(ValueError, match=r"declares 1 GB of data, but the memory is 0\.5 GB"):
        check_size("big.npy", GB)
    with pytest.raises(ValueError, match=r"needs about 4 GB of memory, and this process has 0\.5 GB"):
        devices.require_memory(GB, "Training", "less")


def test_training_keeps_to_the_device_and_reading_need_not(cgroups, monkeypatch):
    card = SimpleNamespace(device_kind="V100", process_index=0, memory_stats=lambda: {"bytes_limit": 12 * GB})
    monkeypatch.setattr(devices, "chosen_devices", lambda: (card,))
    check_size("big.npy", 20 * GB)
    devices.require_memory(2 * GB, "Training", "less")
    with pytest.raises(ValueError, match="needs about 20 GB of memory, and the V100 has 12 GB"):
        devices.require_memory(5 * GB, "Training", "less")
