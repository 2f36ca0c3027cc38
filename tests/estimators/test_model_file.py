import json
import os
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import mvjax
from tests.planted import classes, layers, views

RELEASED = Path(__file__).parent / "released"


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_a_loaded_model_predicts_the_same_and_holds_no_samples(problem, fitted, saved):
    model = mvjax.load(saved)
    np.testing.assert_array_equal(model.predict(problem.x, **problem.keywords), fitted.labels_)
    assert model.get_params() == fitted.get_params()
    assert b"sample17" not in saved.read_bytes()
    assert all(180 not in tensor.shape for tensor in safetensors.numpy.load_file(saved).values())
    assert list(saved.parent.iterdir()) == [saved]


def test_a_subclass_saves_a_file_that_loads(problem, tmp_path):
    fitted = problem.fit(type("Mine", (problem.method,), {})(3, random_state=0))
    fitted.save(tmp_path / "model")
    np.testing.assert_array_equal(mvjax.load(tmp_path / "model").predict(problem.x, **problem.keywords), fitted.labels_)


def test_structural_features_are_stored_without_the_ids(tmp_path):
    truth, ids = classes(120, 3), [f"person{i}" for i in range(120)]
    graphs = [pd.DataFrame(edges.toarray(), ids, ids) for edges in layers(truth)]
    fitted = mvjax.LGMGC(3, random_state=0).fit(graphs=graphs)
    fitted.save(tmp_path / "model")
    assert b"person" not in (tmp_path / "model").read_bytes()
    backwards = mvjax.load(tmp_path / "model").predict(graphs=[graph.iloc[::-1, ::-1] for graph in graphs])
    np.testing.assert_array_equal(backwards, fitted.labels_[::-1])


@pytest.mark.parametrize("fallback", [True, False])
def test_new_rows_get_the_same_labels_singly_and_together(tmp_path, fallback):
    data = views(classes(400, 4), 2.0)
    mvjax.VMCCD(4, random_state=0, fallback=fallback).fit([view[:300] for view in data]).save(tmp_path / "model")
    model = mvjax.load(tmp_path / "model")
    singly = [model.predict([view[[row]] for view in data])[0] for row in range(300, 400)]
    np.testing.assert_array_equal(singly, model.predict([view[300:] for view in data]))


def test_a_failed_save_leaves_the_earlier_file_whole(fitted, saved, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    saved.write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        fitted.save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (b"earlier", [saved])


def _absurd(_):
    header = json.dumps({"x": {"dtype": "F32", "shape": [10**12], "data_offsets": [0, 4 * 10**12]}}).encode()
    return struct.pack("<Q", len(header)) + header


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-100], "truncated"),
        (lambda content: b"", "truncated"),
        (lambda content: b"\xff" * 8 + content[8:], "truncated"),
        (_absurd, "truncated"),
        (lambda content: safetensors.numpy.save({"x": np.ones(3)}), "not an mvjax model"),
        (lambda content: content.replace(b'"format_version":"3"', b'"format_version":"4"'), "newer mvjax"),
        (lambda content: content[:-9000] + bytes([content[-9000] ^ 1]) + content[-8999:], "checksum"),
    ],
)
def test_bad_files_are_refused_by_name(saved, damage, message):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(ValueError, match=rf"model\.safetensors.*{message}"):
        mvjax.load(saved)


@pytest.mark.parametrize("name", ["vmccd", "lgmgc", "lgmgc-no-features", "lgmgc-named-nodes"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_files_of_every_version_open(version, name):
    """Each was written by the code of its version, and must never be replaced."""
    given = np.load(RELEASED / "v1-inputs.npz")
    model = mvjax.load(RELEASED / f"v{version}-{name}.safetensors")
    if name == "vmccd":
        found = model.assign([given["first"], given["second"]])
    elif name == "lgmgc-named-nodes":
        ids = [f"node{i}" for i in range(40)]
        found = model.assign(graphs=[pd.DataFrame(edges, ids, ids).iloc[::-1, ::-1] for edges in given["graphs"]])
    else:
        found = model.assign(given["first"] if name == "lgmgc" else None, graphs=list(given["graphs"]))
    expected = {**given, **np.load(RELEASED / f"v{version}-results.npz")}
    np.testing.assert_array_equal(found.labels, expected[f"{name}-labels"])
    np.testing.assert_allclose(found.embedding, expected[f"{name}-embedding"], atol=1e-4)


def test_version_3_files_with_batches_levels_and_communities_open():
    given, expected = np.load(RELEASED / "v3-inputs.npz"), np.load(RELEASED / "v3-results.npz")
    found = {
        "batches": mvjax.load(RELEASED / "v3-batches.safetensors").predict_levels(
            [given["table"]], batch=given["batch"]
        ),
        "communities": mvjax.load(RELEASED / "v3-communities.safetensors").predict_levels(graphs=[given["graph"]]),
    }
    for name, levels in found.items():
        assert len(levels) > 1
        np.testing.assert_array_equal(list(levels.values()), expected[f"{name}-levels"])
