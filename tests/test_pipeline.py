import dataclasses

import numpy as np
import pandas as pd
import pytest

from mvjax import LGMGC, VMCCD, pipeline
from mvjax.cluster.stage import cluster
from mvjax.data import drawn
from mvjax.io import as_graphs, as_tables
from mvjax.methods import lgmgc, vmccd
from mvjax.prepare import align, prepare
from tests.planted import ari, classes, layers, views

TRUTH = classes(180, 3)
TABLES = as_tables(views(TRUTH))
INPUTS = pytest.mark.parametrize(
    ("core", "samples"),
    [(vmccd, align(TABLES, {})), (lgmgc, align(TABLES, as_graphs(layers(TRUTH))))],
    ids=["VMC-CD", "LGMGC"],
)


@INPUTS
def test_the_stages_run_alone(core, samples):
    rng, config = np.random.default_rng(0), core.Config(n_clusters=3)
    prepared = prepare(rng, samples, config)
    learned = core.METHOD.learn(rng, prepared, config)
    assert ari(TRUTH, cluster(rng, learned.encoder.embed(prepared), learned.evidence, config).labels) == 1


@INPUTS
def test_further_draws_in_one_stage_leave_the_others_alone(core, samples, monkeypatch):
    config = core.Config(n_clusters=3, random_state=0, **{"fallback": False} if core is vmccd else {})
    before = pipeline.fit(samples, core.METHOD, config)
    monkeypatch.setattr(pipeline, "prepare", lambda rng, *rest: (prepare(rng, *rest), rng.random(100))[0])
    np.testing.assert_equal(pipeline.fit(samples, core.METHOD, config).history, before.history)


@INPUTS
def test_annotations_never_shape_the_clusters(core, samples):
    config = core.Config(n_clusters=3, random_state=0)
    annotated = dataclasses.replace(samples, annotations=pd.DataFrame({"label": TRUTH}))
    plain, told = (pipeline.fit(given, core.METHOD, config) for given in (samples, annotated))
    np.testing.assert_array_equal(plain.embedded.embedding, told.embedded.embedding)


def test_annotations_and_coordinates_follow_the_samples_by_id():
    frame = pd.DataFrame({"x": [1.0, 2, 3], "y": [4.0, 5, 6]}, list("abc"))
    samples = align(as_tables([frame]), {}, pd.DataFrame({"site": ["C", "A"]}, list("ca")), frame[::-1])
    assert samples.annotations.site.fillna("").tolist() == ["A", "", "C"]
    np.testing.assert_array_equal(samples.coordinates, frame)


def test_a_table_and_a_graph_of_one_name_both_have_an_agreement():
    model = LGMGC(3, random_state=0).fit({"a": views(TRUTH)[0]}, graphs={"a": layers(TRUTH)[0]})
    assert list(model.view_agreement_) == ["a (table)", "a"]


def test_the_chosen_count_has_a_score_like_the_others():
    first, second = list(VMCCD(random_state=0).fit(views(TRUTH)).count_scores_.values())[:2]
    assert 0 < first - second < 1


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_the_drawn_samples_hold_every_class_of_data_shuffled_with_a_usual_seed(seed):
    classes = np.random.default_rng(seed).permutation(np.repeat(np.arange(10), 1000))
    sizes = np.bincount(classes[drawn(np.ones(10_000, bool), 1000)], minlength=10)
    assert sizes.min() > 60
