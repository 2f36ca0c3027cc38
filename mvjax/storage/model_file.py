"""The model file: safetensors, with a JSON description beside the arrays. docs/api.md gives the format."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from mvjax.cluster.hierarchy import Hierarchy
from mvjax.cluster.partition import Partition
from mvjax.cluster.rules import Centres, Communities
from mvjax.methods import METHODS
from mvjax.model import Model
from mvjax.ops.scratch import scratch_folder
from mvjax.prepare import Preparation
from mvjax.prepare.batches import Correction
from mvjax.prepare.reduction import Reducer
from mvjax.prepare.scaling import Scaler
from mvjax.prepare.screening import Screen
from mvjax.prepare.structure import Structure
from mvjax.prepare.units import Units
from mvjax.storage.migrations import FORMAT_VERSION, migrate

_SHARED_TYPES = (
    Model,
    Preparation,
    Reducer,
    Scaler,
    Screen,
    Units,
    Correction,
    Structure,
    Hierarchy,
    Centres,
    Communities,
    Partition,
)


def write_model(path: str | os.PathLike[str], model: Model) -> None:
    """Write one file, atomically."""
    tensors: dict[str, np.ndarray] = {}

    def described(node: Any, name: str) -> Any:
        if isinstance(node, np.ndarray):
            name = f"{len(tensors)}{name}"  # The number keeps names apart whatever the views are called.
            tensors[name] = np.array(node, order="C")
            return {"$tensor": name}
        if dataclasses.is_dataclass(node) or hasattr(node, "_asdict"):
            fields = node._asdict() if isinstance(node, tuple) else vars(node)  # type: ignore[attr-defined]
            return {"$type": type(node).__name__} | described(fields, name)
        if isinstance(node, Mapping):
            return {key: described(value, f"{name}/{key}") for key, value in node.items()}
        return [described(item, name) for item in node] if isinstance(node, list | tuple) else node

    text = json.dumps(described(model, ""), default=lambda value: np.asarray(value).tolist())
    # As a tensor, since column names can outgrow the 100 MB that safetensors allows its header.
    tensors["description"] = np.frombuffer(text.encode(), np.uint8)
    metadata = {"format": "mvjax", "format_version": str(FORMAT_VERSION), "sha256": _digest(tensors)}
    _write_atomically(Path(path), safetensors.numpy.save(tensors, metadata))


def read_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file of this or any earlier format."""
    tensors, version = _read_tensors(Path(path))
    try:
        stored = json.loads(
            tensors["description"].tobytes(),
            object_hook=lambda node: tensors[node["$tensor"]] if "$tensor" in node else node,
        )
        stored = migrate(stored, version)
        types = (*_SHARED_TYPES, *METHODS[stored["method"]].stored_types)
        return _built(stored, {kind.__name__: kind for kind in types})
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: its description does not make a model ({error!r}).") from error


def _built(node: Any, types: Mapping[str, type]) -> Any:
    if isinstance(node, list):
        return [_built(item, types) for item in node]
    if not isinstance(node, dict):
        return node
    fields = {key: _built(value, types) for key, value in node.items()}
    return types[fields.pop("$type")](**fields) if "$type" in fields else fields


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
    with scratch_folder(path.parent) as folder:
        draft = folder / path.name
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
