"""Each case must hold at default settings, over three draws."""

import numpy as np
import pytest

from mvjax import LGMGC, VMCCD
from tests import cases
from tests.planted import ari

CASES = [
    *("narrow_view", "faint_views", "thin_layers", "sparse_components", "similarity_layer", "coarse_attributes"),
    *("mingled_types", "fractional_counts", "peak_depth", "sample_loading", "date_column", "unmeasured_rows"),
    *("long_tail_graph", "many_communities", "ring_of_cliques"),
    *("one_population", "gradient", "tiny_noise", "heavy_random_graph"),
    *("shift_of_all_features", "sticky_antibodies", "raw_intensities", "record_numbers", "scattered_missing_codes"),
    *("principal_components", "weak_attributes", "heavy_edges", "large_cloud", "random_graph_with_hubs"),
]


def fit(case, count):
    if case.graphs:
        return LGMGC(count, random_state=0).fit(case.tables, graphs=case.graphs)
    return VMCCD(count, random_state=0).fit(case.tables)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_case(name):
    draws = [getattr(cases, name)(np.random.default_rng(draw)) for draw in range(3)]
    for count in draws[0].counts:
        models = [fit(case, count) for case in draws]
        has_no_clusters = [model.weak_ or model.n_clusters_ == 1 for model in models]
        assert has_no_clusters == [draws[0].truth is None] * 3
        if draws[0].truth is not None:
            scores = [ari(case.truth, model.labels_) for case, model in zip(draws, models, strict=True)]
            assert np.mean(scores) >= draws[0].least
