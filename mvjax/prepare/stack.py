"""Several reduced views as one padded array, over which VMC-CD's networks are vmapped."""

from typing import NamedTuple

import numpy as np


class Stack(NamedTuple):
    views: np.ndarray
    """[samples, views, width], with zeros for padding and for missing views."""
    present: np.ndarray
    """[samples, views]."""

    def take(self, rows: np.ndarray) -> Stack:
        return Stack(self.views[rows], self.present[rows])

    def has_any(self) -> np.ndarray:
        """Whether each sample has a view."""
        return self.present.sum(1) > 0

    def joined(self, neighbors: np.ndarray) -> np.ndarray:
        """The views side by side, each missing one replaced by its mean over the sample's neighbours."""
        views, present = self
        if not present.all():
            n_having = present[neighbors].sum(1, dtype=np.float32).clip(1)[..., None]
            views = np.where(present[..., None], views, sum(views[column] for column in neighbors.T) / n_having)
        return views.reshape(len(views), -1)
