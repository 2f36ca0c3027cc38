"""`mvjax.tl.cluster` on AnnData and MuData objects."""

import subprocess
import sys

import anndata
import matplotlib.pyplot as plt
import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

import mvjax

N_CELLS = 240
NAMES = pd.Index([f"cell{index}" for index in range(N_CELLS)])
QUICK = {"epochs": 0}
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:mudata")


def cells(n_types=3, seed=0):
    """Equally many cells of each type, which lie far apart."""
    rng = np.random.default_rng(seed)
    types = np.arange(N_CELLS) % n_types
    values = 4 * rng.normal(size=(n_types, 20))[types] + rng.normal(size=(N_CELLS, 20))
    features = pd.DataFrame(index=[f"feature{seed}_{index}" for index in range(20)])
    return anndata.AnnData(values.astype(np.float32), pd.DataFrame({"type": types}, NAMES), features)


def ari(data, truth="type", key="mvjax"):
    return adjusted_rand_score(data.obs[truth], data.obs[key].cat.codes)


def test_results_are_written_read_back_and_plotted(tmp_path):
    data = cells(12)
    model = mvjax.tl.cluster(data, 12, preprocessing={"X": "centered"})
    data.write_h5ad(tmp_path / "cells.h5ad")
    read = anndata.read_h5ad(tmp_path / "cells.h5ad")

    assert ari(read) == 1
    assert list(read.obs["mvjax"].cat.categories) == [str(label) for label in range(12)]
    np.testing.assert_array_equal(read.obsm["X_mvjax"], model.embedding_)
    np.testing.assert_array_equal(read.obs["mvjax_confidence"], model.confidence_)
    settings = read.uns["mvjax"]
    for column, labels in zip(settings["levels"], model.levels_.values(), strict=True):
        np.testing.assert_array_equal(read.obs[column].astype(int), labels)
    assert settings["params"]["random_state"] == 0
    assert settings["params"]["preprocessing"] == {"X": "centered"}
    np.testing.assert_array_equal(settings["stability"], model.stability_)

    plt.switch_backend("agg")
    axes = sc.pl.embedding(read, "mvjax", color=["mvjax", "mvjax_confidence"], show=False)[0]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == [str(label) for label in range(12)]
    plt.close("all")


def test_a_second_run_leaves_nothing_of_the_first():
    data = cells(12)
    mvjax.tl.cluster(data, 12, **QUICK)
    first = data.uns["mvjax"]["levels"]
    assert len(first) > 1
    data.uns.update({f"{column}_colors": ["red"] for column in [*first, "type"]})
    data.obs["mvjax_k99"] = "the user's own"

    data.X = cells(2).X
    model = mvjax.tl.cluster(data, 2, **QUICK)
    others = {f"mvjax_k{count}" for count in model.levels_ if count != 2}
    assert set(data.obs) == {"type", "mvjax_k99", "mvjax", "mvjax_confidence"} | others
    assert set(data.uns) == {"type_colors", "mvjax"}


def test_views_are_layers_raw_or_obsm_keys():
    data = cells(2)
    data.raw = cells(3)
    data.layers["other"] = sp.csr_matrix(cells(4).X)
    data.obsm["protein"] = cells(5).to_df()
    for count, view in enumerate(["X", "raw", "other", "protein"], start=2):
        mvjax.tl.cluster(data, count, views=view, key_added=f"by_{view}", **QUICK)
        assert adjusted_rand_score(np.arange(N_CELLS) % count, data.obs[f"by_{view}"]) == 1


@pytest.fixture
def mosaic():
    """The proteins are in another order, and each modality lacks some cells. Only the modalities know the donor."""
    rna, adt = cells(), cells(seed=1)
    for modality in rna, adt:
        modality.obs["donor"] = np.where(np.arange(N_CELLS) % 2, "a", "b")
        modality.X[1::2] += 30
    shuffled = np.random.default_rng(0).permutation(N_CELLS - 30)
    data = mudata.MuData({"rna": rna[30:].copy(), "adt": adt[shuffled].copy()})
    data.obs["truth"] = NAMES.get_indexer(data.obs_names) % 3
    return data


def test_modalities_in_other_orders_with_batches(mosaic, tmp_path):
    model = mvjax.tl.cluster(mosaic, 3, batch="donor", views=["adt", "rna"], **QUICK)
    mosaic.write_h5mu(tmp_path / "cells.h5mu")
    read = mudata.read_h5mu(tmp_path / "cells.h5mu")
    assert ari(read, "truth") == 1
    embedding = pd.DataFrame(model.embedding_, model.sample_ids_).loc[read.obs_names]
    np.testing.assert_array_equal(read.obsm["X_mvjax"], embedding)
    assert list(read.uns["mvjax"]["params"]["batch"]) == ["donor"]


def test_an_undeclared_donor_is_named_once(mosaic):
    with pytest.warns(UserWarning, match="The clusters follow donor"):
        mvjax.tl.cluster(mosaic, 6, **QUICK)
    assert sum("donor" in caution for caution in mosaic.uns["mvjax"]["cautions"]) == 1


def test_cells_that_no_chosen_view_has_get_no_cluster(mosaic):
    mvjax.tl.cluster(mosaic, 3, batch="rna:donor", views="rna", **QUICK)
    absent = ~mosaic.obs_names.isin(mosaic["rna"].obs_names)
    assert absent.sum() == 30
    np.testing.assert_array_equal(mosaic.obs["mvjax"].isna(), absent)
    np.testing.assert_array_equal(mosaic.obs["mvjax_confidence"].isna(), absent)
    np.testing.assert_array_equal(np.isnan(mosaic.obsm["X_mvjax"]).all(1), absent)
    assert ari(mosaic[~absent], "truth") == 1


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("multimodal", [False, True])
def test_a_slice_becomes_a_copy(multimodal):
    whole = mudata.MuData({"rna": cells(), "adt": cells(seed=1)}) if multimodal else cells()
    part = whole[::2]
    mvjax.tl.cluster(part, 3, **QUICK)
    assert not part.is_view
    assert adjusted_rand_score(np.arange(N_CELLS)[::2] % 3, part.obs["mvjax"]) == 1
    assert part.obsm["X_mvjax"].shape[0] == N_CELLS // 2
    assert "mvjax" not in whole.obs and "X_mvjax" not in whole.obsm and "mvjax" not in whole.uns


def test_repeated_barcodes_are_told_apart_by_position():
    data = cells()
    data.obs_names = NAMES[np.arange(N_CELLS) // 2]
    data.obs["run"] = np.arange(N_CELLS) % 2
    data.X[1::2] += 30
    mvjax.tl.cluster(data, 3, batch="run", **QUICK)
    assert ari(data) == 1


def test_domains_of_two_sections_with_the_same_coordinates():
    rng = np.random.default_rng(0)
    places = np.tile(np.indices((20, 20)).reshape(2, -1).T, (2, 1))
    section = np.repeat([0, 1], 400)
    # The second section lies the other way round, so edges between the two would blur the domains.
    domain = (places[:, 0] < 10) ^ section
    values = rng.normal(size=(800, 20)) + 0.6 * domain[:, None] + 3 * section[:, None] * rng.normal(size=20)
    obs = pd.DataFrame({"domain": domain, "section": section}, index=np.arange(800).astype(str))
    data = anndata.AnnData(values, obs, obsm={"spatial": places})
    model = mvjax.tl.cluster(data, 2, batch="section", spatial=True, **QUICK)
    assert isinstance(model, mvjax.LGMGC)
    assert ari(data, "domain") > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"batch": "donor"}, "no obs column 'donor'. The data has 'type'"),
        ({"views": ["X", "counts"]}, "no view 'counts'. The data has 'X'"),
        ({"views": []}, "views is empty"),
        ({"spatial": True}, r'needs coordinates in obsm\["spatial"\]'),
    ],
)
def test_unknown_names_are_refused(arguments, message):
    data = cells()
    with pytest.raises(ValueError, match=message):
        mvjax.tl.cluster(data, **arguments)
    assert list(data.obs) == ["type"]


def test_neither_scanpy_nor_anndata_is_imported():
    code = "import sys, mvjax; mvjax.tl.cluster, mvjax.spatial_graph; print({'scanpy', 'anndata'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.filterwarnings("ignore")
def test_the_modalities_of_axis_one_are_batches():
    rng = np.random.default_rng(0)
    kind, centres = np.arange(240) % 3, rng.normal(0, 2, (3, 30))
    values = centres[kind] + rng.normal(size=(240, 30)) + np.repeat(rng.normal(0, 4, (2, 30)), 120, axis=0)
    data = mudata.MuData({"one": anndata.AnnData(values[:120]), "two": anndata.AnnData(values[120:])}, axis=1)
    model = mvjax.tl.cluster(data, 3)
    assert data.uns["mvjax"]["params"]["batch"] == ["sample"]
    assert adjusted_rand_score(kind, data.obs["mvjax"]) > 0.95
    assert adjusted_rand_score(kind, model.predict(data)) > 0.95
