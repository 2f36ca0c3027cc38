"""Chooses the features of the heat map: the best markers of each cluster, from every view."""

from dataclasses import dataclass

import numpy as np

from mvjax.report.markers import Markers

MOST_CLUSTERS = 40
SATURATED_EFFECT = 2
_N_ROWS, _MOST_PER_CLUSTER, _MOST_VIEWS = 48, 4, 8


@dataclass(frozen=True)
class Block:
    """The rows of one view."""

    view: str
    features: list[str]
    effects: list[list[float]]
    """[features, clusters]: NaN where no sample of the cluster has this view."""


def heat_map(markers: Markers, clusters: np.ndarray) -> list[Block]:
    """A block for each view with markers of the `clusters`, its rows ordered by the cluster that they mark."""
    found = markers.strongest[markers.strongest.cluster.isin(clusters)]
    # Higher features come first, as they are what names a cluster.
    found = found.assign(higher=found.effect_size > 0, strength=found.effect_size.abs())
    found = found.sort_values(["higher", "strength"], ascending=False, kind="stable")
    views = [view for view in markers.effects if view in set(found.view.unique()[:_MOST_VIEWS])]
    blocks = []
    for view in views:
        per_cluster = np.clip(_N_ROWS // (len(views) * len(clusters)), 1, _MOST_PER_CLUSTER)
        best = found[found.view == view].drop_duplicates("feature").groupby("cluster").head(per_cluster)
        features = best.head(2 * _N_ROWS // len(views)).sort_values("cluster", kind="stable").feature.tolist()
        effects = markers.effects[view]
        effects = effects[effects.index.isin(features)].reindex(columns=clusters)
        # Of features that share a name, the one that marks most.
        effects = effects.iloc[np.argsort(-effects.abs().max(axis=1).to_numpy(), kind="stable")]
        blocks.append(Block(view, features, effects[~effects.index.duplicated()].loc[features].to_numpy().tolist()))
    return blocks
