"""Bringing the description in an older model file up to the current format, one version at a time."""

from typing import Any

import numpy as np

from mvjax.prepare.structure import fingerprints

Description = dict[str, Any]


def _from_version_1(stored: Description) -> Description:
    for options in (stored["settings"], stored["config"]):
        options.pop("refresh", None)  # It acted in training only.
    if structure := stored["learned"].get("structure"):
        ids = structure.pop("ids")
        structure["nodes"] = None if ids is None else fingerprints(ids)
    return stored


def _from_version_2(stored: Description) -> Description:
    learned, names = stored["learned"], [reducer.pop("name") for reducer in stored["reducers"]]
    reducers = [_typed("Reducer", entry, scaler=_typed("Scaler", entry["scaler"])) for entry in stored["reducers"]]
    encoder = {"config": _typed("Config", stored["settings"] | stored["config"]), "params": learned["params"]}
    if readout := learned.get("readout"):
        encoder |= {"batch_stats": learned["batch_stats"], "uses_codes": bool(readout["code_weight"])}
        encoder = _typed(
            "ViewEncoder", encoder, imputation=readout["estimate"], axes=readout["axes"], shift=readout["shift"]
        )
    else:
        encoder = _typed("GraphEncoder", encoder, layer_weights=learned["weights"])
    beside_graph = 0.5 if "structure" in learned else 1.0
    preparation = {
        "reducers": dict(zip(names, reducers, strict=True)),
        "screens": {},
        "table_weights": {name: float(readout["used"][i]) if readout else beside_graph for i, name in enumerate(names)},
        "layer_weights": {name: float(learned["weights"][i]) for i, name in enumerate(stored["layer_names"])},
        "structure": _typed("Structure", learned["structure"]) if "structure" in learned else None,
    }
    model = {"method": "VMC-CD" if readout else "LGMGC", "config": _typed("Config", stored["settings"])}
    clusters = np.unique(stored["partition"]["cluster_of"])
    rule = _typed("Centres", {"main": _typed("Partition", stored["partition"]), "parents": clusters})
    hierarchy = _typed("Hierarchy", {"rule": rule, "levels": [clusters], "default": 0})
    parts = {"preparation": _typed("Preparation", preparation), "hierarchy": hierarchy}
    return _typed("Model", model | parts, encoder=encoder)


def _typed(name: str, fields: Description, **more: Any) -> Description:
    return {"$type": name} | fields | more


_STEPS = [_from_version_1, _from_version_2]
FORMAT_VERSION = len(_STEPS) + 1


def migrate(stored: Description, version: int) -> Description:
    """The description `stored` of a file of that `version`, as the current format would hold it."""
    for step in _STEPS[version - 1 :]:
        stored = step(stored)
    return stored
