import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

PREDICT = "predict model.safetensors rna.csv protein.csv"


@pytest.fixture
def model(samples, table_results):
    return Path(shutil.copy(table_results / "model.safetensors", "."))


def test_the_training_samples_get_their_clusters_back_and_the_model_survives(mvjax, samples, table_results):
    shutil.copytree(table_results, "mvjax-out")
    line = "predict mvjax-out/model.safetensors protein.csv rna.csv --labels truth.csv"
    mvjax.refuses(line, "--overwrite")
    mvjax.succeeds(f"{line} --overwrite")
    pd.testing.assert_frame_equal(mvjax.clusters(), mvjax.clusters(table_results), atol=1e-3)
    assert mvjax.files()["model.safetensors"] == mvjax.files(table_results)["model.safetensors"]
    assert (mvjax.summary()["command"], mvjax.summary()["scores"]["acc"]) == ("predict", 1)


def test_one_new_sample_with_its_columns_in_another_order(mvjax, samples, model, table_results):
    samples.rna.loc[["s5"]].rename({"s5": "new"}).iloc[:, ::-1].to_csv("rna.csv")
    samples.protein.loc[["s5"]].rename({"s5": "new"}).to_csv("protein.csv")
    mvjax.succeeds(PREDICT)
    assert mvjax.clusters().cluster.to_dict() == {"new": mvjax.clusters(table_results).cluster["s5"]}
    assert len(np.load("mvjax-out/embedding.npy")) == 1


def test_a_renamed_file_is_reported_as_the_fitted_view(mvjax, samples, model, table_results):
    Path("rna.csv").rename("new.csv")
    mvjax.succeeds("predict model.safetensors new.csv protein.csv")
    views = [
        [(view["name"], view["preprocessing"]) for view in mvjax.summary(out)["views"]]
        for out in ("mvjax-out", table_results)
    ]
    assert views[0] == views[1]


def test_a_new_node_joins_its_neighbours_cluster(mvjax, samples, graph_results):
    pd.concat([samples.rna, samples.rna.loc[["s5"]].rename({"s5": "new"})]).to_csv("rna.csv")
    with Path("edges.csv").open("a") as file:
        file.write("work,new,s5\n")
    mvjax.succeeds(f"predict {graph_results}/model.safetensors rna.csv --graph edges.csv")
    fitted = mvjax.clusters(graph_results).cluster.to_dict()
    assert mvjax.clusters().cluster.to_dict() == fitted | {"new": fitted["s5"]}


def test_other_columns_than_the_fitted_ones_are_refused(mvjax, samples, model):
    samples.rna.rename(columns={"gene3": "other"}).to_csv("rna.csv")
    mvjax.refuses(PREDICT, "'rna'", "rna.csv", "gene3")


def test_a_graph_for_a_model_of_tables_is_refused(mvjax, model):
    mvjax.refuses(f"{PREDICT} --graph edges.csv", "model.safetensors", "--graph")


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def make_foreign(path):
    save_file({"weight": np.ones(3)}, path)


def make_newer(path):
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    save_file(
        {name: array.copy() for name, array in load_file(path).items()}, path, metadata | {"format_version": "99"}
    )


@pytest.mark.parametrize("spoil", [truncate, make_foreign, make_newer, Path.unlink])
def test_a_model_that_cannot_be_used_is_refused(mvjax, model, spoil):
    spoil(model)
    mvjax.refuses(PREDICT, "model.safetensors")
    assert not Path("mvjax-out").exists()
