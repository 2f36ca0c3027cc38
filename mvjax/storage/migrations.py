"""Bringing the description in an older model file up to the current format, one version at a time."""

from typing import Any

from mvjax.estimators.node_features import fingerprints


def _from_version_1(stored: dict[str, Any]) -> None:
    for options in (stored["settings"], stored["config"]):
        options.pop("refresh", None)  # It acted in training only.
    if structure := stored["learned"].get("structure"):
        ids = structure.pop("ids")
        structure["nodes"] = None if ids is None else fingerprints(ids)


_STEPS = [_from_version_1]
FORMAT_VERSION = len(_STEPS) + 1


def migrate(stored: dict[str, Any], version: int) -> None:
    for step in _STEPS[version - 1 :]:
        step(stored)
