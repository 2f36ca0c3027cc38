import numpy as np
import pandas as pd
import pytest

from mvjax import LGMGC, VMCCD
from tests.planted import blobs, classes, layers, views


class Problem:
    """An estimator class and named input for it, with 3 classes of 90, 60 and 30 samples."""

    def __init__(self, method):
        self.method, self.truth = method, np.array([0, 0, 0, 1, 1, 2])[classes(180, 6)]
        ids = [f"sample{i}" for i in range(180)]
        self.options = {"n_clusters": 3, "random_state": 0}
        if method is VMCCD:
            frames = [pd.DataFrame(view, ids).add_prefix("column") for view in views(self.truth)]
            self.x, self.keywords = dict(zip(("rna", "protein"), frames, strict=True)), {}
            self.options["fallback"] = False  # Classes this clear would not be trained on.
        else:
            self.x = pd.DataFrame(blobs(self.truth, 32, 1.5), ids).add_prefix("column")
            self.keywords = {"graphs": dict(zip(("mail", "talk"), layers(self.truth), strict=True))}

    def fit(self, model=None, **options):
        return (model or self.method(**self.options | options)).fit(self.x, **self.keywords)


@pytest.fixture(scope="session", params=[LGMGC, VMCCD], ids=["LGMGC", "VMCCD"])
def problem(request):
    return Problem(request.param)


@pytest.fixture(scope="session")
def fitted(problem):
    return problem.fit()
