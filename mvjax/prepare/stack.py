"""Several reduced views as one padded array, over which VMC-CD's networks are vmapped."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mvjax.preprocessing.align import Aligned
from mvjax.preprocessing.reduction import Reducer

# Widths are rounded up, so that other data reuses the compiled code.
_WIDTH_STEP = 32


class Stack(NamedTuple):
    views: np.ndarray
    """[samples, views, width], with zeros for padding and for lacking views."""
    present: np.ndarray
    """[samples, views]."""

    def take(self, rows: np.ndarray) -> "Stack":
        return Stack(self.views[rows], self.present[rows])

    def only(self, used: np.ndarray) -> "Stack":
        """As if every sample lacked the views that are not `used`."""
        return self if used.all() else Stack(self.views * used[:, None], self.present & used)

    def has_any(self) -> np.ndarray:
        """Whether each sample has a view."""
        return self.present.sum(1) > 0

    def joined(self, neighbors: np.ndarray) -> np.ndarray:
        """The views side by side, each lacking one replaced by its mean over the sample's neighbours."""
        views, present = self
        if not present.all():
            n_having = present[neighbors].sum(1, dtype=np.float32).clip(1)[..., None]
            views = np.where(present[..., None], views, sum(views[column] for column in neighbors.T) / n_having)
        return views.reshape(len(views), -1)


def stack_views(reducers: Mapping[str, Reducer], aligned: Aligned, samples: np.ndarray) -> Stack:
    width = max(reducer.width for reducer in reducers.values())
    views = np.zeros((len(samples), len(reducers), width + -width % _WIDTH_STEP), np.float32)
    present = np.zeros(views.shape[:2], bool)
    for index, (name, reducer) in enumerate(reducers.items()):
        if (view := aligned.views.get(name)) is not None:
            views[:, index, : reducer.width], present[:, index] = reducer(view, samples), view.row_of[samples] >= 0
    return Stack(views, present)
