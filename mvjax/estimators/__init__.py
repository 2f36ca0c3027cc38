"""scikit-learn estimators over the functional core."""

from os import PathLike

from mvjax.estimators.base import Assignment
from mvjax.estimators.lgmgc import LGMGC
from mvjax.estimators.model_file import read_model
from mvjax.estimators.vmccd import VMCCD

__all__ = ["LGMGC", "VMCCD", "Assignment", "load"]


def load(path: str | PathLike[str]) -> LGMGC | VMCCD:
    """Open a file written by `save`. The estimator predicts; it holds nothing about the training samples."""
    return read_model(path, {"LGMGC": LGMGC, "VMCCD": VMCCD})
