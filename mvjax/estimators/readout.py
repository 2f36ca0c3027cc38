"""From VMC-CD's codes to the embedding that is clustered."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import ridge_regression

from mvjax.ops.linalg import principal_axes

_RIDGE = 0.005


class Readout(NamedTuple):
    """Arrays are [samples, views, width]. A weight of 0 leaves that part out."""

    used: np.ndarray
    """The views that count."""
    code_weight: float
    input_weight: float
    estimate: np.ndarray | None = None
    """[views, code width, width]: a lacking view from the mean code."""
    axes: np.ndarray | None = None
    shift: np.ndarray | None = None

    def needs_codes(self, present: np.ndarray) -> bool:
        return bool(self.code_weight) or not present[:, self.used].all()

    def __call__(self, codes: np.ndarray, views: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Algorithm 1, line 6: the joined codes. Beside them stand the preprocessed views, and both are shortened."""
        used = np.flatnonzero(self.used)
        parts = [self.code_weight * codes[:, view] for view in used if self.code_weight]
        for view in used if self.estimate is not None else ():
            parts.append(self.input_weight * views[:, view])
            if (lacking := ~present[:, view]).any():
                parts[-1][lacking] = self.input_weight * codes[lacking].mean(1) @ self.estimate[view]  # type: ignore[index]
        joined = np.hstack(parts)
        return joined if self.axes is None else joined @ self.axes - self.shift

    def fit(self, codes: np.ndarray, views: np.ndarray, present: np.ndarray, width: int | None) -> "Readout":
        fitted = self
        if self.input_weight:
            estimate = np.zeros((views.shape[1], codes.shape[2], views.shape[2]), np.float32)
            for view in np.flatnonzero(present.any(0)):
                having = present[:, view]
                estimate[view] = ridge_regression(codes[having].mean(1), views[having, view], _RIDGE * having.sum()).T
            fitted = fitted._replace(estimate=estimate)
        if width:
            joined = fitted(codes, views, present)
            # Its own seed, so that watching the epochs does not change the result.
            axes = principal_axes(joined, width, np.random.default_rng(0))[0]
            fitted = fitted._replace(axes=axes, shift=joined.mean(0) @ axes)
        return fitted
