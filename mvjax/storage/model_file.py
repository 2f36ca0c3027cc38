"""The model file: safetensors, with a JSON description beside the arrays. docs/api.md gives the format."""

import dataclasses
import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors
import safetensors.numpy

from mvjax.clustering.partition import Partition
from mvjax.estimators.migrations import FORMAT_VERSION, migrate
from mvjax.estimators.model import Encoder, Model
from mvjax.preprocessing.reduction import Reducer
from mvjax.preprocessing.scaling import Scaler


def write_model(path: str | os.PathLike[str], method: str, settings: dict[str, Any], model: Model) -> None:
    encoder = model.encoder
    reducers = [
        reducer._asdict() | {"name": name, "scaler": reducer.scaler._asdict()}
        for name, reducer in encoder.reducers.items()
    ]
    stored = {"reducers": reducers, "learned": encoder.learned, "partition": model.partition._asdict()}
    tensors: dict[str, np.ndarray] = {}

    def set_aside(keys: Any, leaf: Any) -> Any:
        if not isinstance(leaf, np.ndarray):
            return leaf
        name = jax.tree_util.keystr(keys, simple=True, separator="/")
        tensors[name] = np.array(leaf, order="C")
        return {"$tensor": name}

    description = jax.tree.map_with_path(set_aside, stored) | {
        "method": method,
        "settings": settings,
        "config": dataclasses.asdict(encoder.config),
        "layer_names": encoder.layer_names,
    }
    text = json.dumps(description, default=lambda value: np.asarray(value).tolist())
    # As a tensor, since column names and ids can outgrow the 100 MB that safetensors allows its header.
    tensors["description"] = np.frombuffer(text.encode(), np.uint8)
    metadata = {"format": "mvjax", "format_version": str(FORMAT_VERSION), "sha256": _digest(tensors)}
    _write_atomically(Path(path), safetensors.numpy.save(tensors, metadata))


def read_model(path: str | os.PathLike[str], estimators: Mapping[str, Any]) -> Any:
    tensors, version = _read_tensors(Path(path))
    try:
        stored = json.loads(
            tensors["description"].tobytes(),
            object_hook=lambda node: tensors[node["$tensor"]] if "$tensor" in node else node,
        )
        migrate(stored, version)
        estimator = estimators[stored["method"]]
        reducers = {
            entry.pop("name"): Reducer(**entry | {"scaler": Scaler(**entry["scaler"])}) for entry in stored["reducers"]
        }
        config = type(estimator.paper_config)(**stored["config"])
        encoder = Encoder(config, reducers, stored["layer_names"], stored["learned"])
        settings = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored["settings"].items()
        }
        return estimator(**settings)._adopt(Model(encoder, Partition(**stored["partition"])))
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: its description does not make a model ({error!r}).") from error


def _read_tensors(path: Path) -> tuple[dict[str, np.ndarray], int]:
    path.open("rb").close()  # For Python's own message on a missing or unreadable file.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != "mvjax":
                raise ValueError(f"{path} is a safetensors file, but not an mvjax model.")
            if (version := metadata.get("format_version", "")) not in [str(n + 1) for n in range(FORMAT_VERSION)]:
                raise ValueError(
                    f"{path} has format version {version}, and this mvjax reads up to {FORMAT_VERSION}. "
                    "It needs a newer mvjax."
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is not an mvjax model, or is truncated ({error}).") from error
    if _digest(tensors) != metadata.get("sha256"):
        raise ValueError(f"{path} is damaged: its content does not match its checksum.")
    return tensors, int(version)


def _digest(tensors: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()


def _write_atomically(path: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".mvjax-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
