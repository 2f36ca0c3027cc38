"""One loader for each layout of benchmark file, with the views that the literature uses."""

import zipfile
import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.io.matlab import MatReadError, loadmat

from mvjax.datasets.arrays import class_numbers, dense, edges
from mvjax.datasets.dataset import Dataset
from mvjax.datasets.dblp import load_dblp
from mvjax.datasets.files import locate


def load(name: str) -> Dataset:
    """The data set `name`, one of `NAMES`, in the order of its file. Several are sorted by class."""
    if name not in _LOADERS:
        raise ValueError(f"Expected one of the data sets {', '.join(NAMES)}, got {name!r}.")
    try:
        return _LOADERS[name]()
    except (KeyError, IndexError, ValueError, MatReadError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"The {name} file in MVJAX_DATA is damaged or has another layout: {error!r}") from error


def _variables(file: str, *names: str) -> list[np.ndarray]:
    variables = loadmat(locate(file), variable_names=names, spmatrix=False)
    return [variables[name] for name in names]


def _from_one_hot(one_hot: np.ndarray) -> np.ndarray:
    labelled = one_hot.any(1)
    return one_hot.argmax(1) if labelled.all() else np.where(labelled, one_hot.argmax(1), np.nan)


def _acm() -> Dataset:
    features, one_hot, authors, subjects = _variables("ACM3025.mat", "feature", "label", "PAP", "PLP")
    # Both are symmetric, and the transpose of MATLAB's column order needs no copy.
    return Dataset(_from_one_hot(one_hot), dense(features), {"PAP": edges(authors.T), "PLP": edges(subjects.T)})


def _imdb() -> Dataset:
    features, classes, layers = _variables("imdb5k.mat", "X", "Y", "adj")
    graphs = {name: sp.csr_array(layers[0, cell], dtype=np.float32) for cell, name in enumerate(["MAM", "MDM"])}
    return Dataset(class_numbers(classes), dense(features), graphs)


def _cells(file: str, **cell_of_view: int) -> Dataset:
    cells, classes = _variables(file, "X", "Y")
    views = {name: dense(cells.ravel()[cell]) for name, cell in cell_of_view.items()}
    return Dataset(class_numbers(classes), views=views)


def _mnist_usps() -> Dataset:
    mnist, usps, classes = _variables("MNIST_USPS.mat", "X1", "X2", "Y")
    return Dataset(class_numbers(classes), views={"mnist": dense(mnist), "usps": dense(usps)})


def _bdgp() -> Dataset:
    cells, classes = _variables("BDGP.mat", "data", "truth")
    return Dataset(class_numbers(classes), views={"visual": dense(cells[0, 0].T), "text": dense(cells[0, 1].T)})


def _networks(file: str) -> Dataset:
    variables = loadmat(locate(file), spmatrix=False)
    layers = sorted(key for key in variables if key.startswith("net_"))
    return Dataset(
        _from_one_hot(variables["label"]),
        features=dense(variables["features"]) if "features" in variables else None,
        graphs={key.removeprefix("net_"): sp.csr_array(variables[key], dtype=np.float32) for key in layers},
    )


def _arrays(file: str) -> Dataset:
    with np.load(locate(file)) as arrays:
        views = {key: dense(arrays[key]) for key in sorted(arrays) if key.startswith("view")}
        return Dataset(class_numbers(arrays["labels"]), views=views)


_LOADERS: dict[str, Callable[[], Dataset]] = {
    "acm": _acm,
    "dblp": load_dblp,
    "imdb": _imdb,
    "caltech101-20": partial(_cells, "Caltech101-20.mat", hog=3, gist=4),
    "scene15": partial(_cells, "Scene-15.mat", gist=0, phog=1),
    "landuse21": partial(_cells, "LandUse-21.mat", phog=1, lbp=2),
    "mnist-usps": _mnist_usps,
    "bdgp": _bdgp,
    **{name: partial(_networks, f"{name}.mat") for name in ("yelp", "cora", "freebase")},
    **{
        name: partial(_arrays, f"{name}.npz")
        for name in ("handwritten", "bbcsport", "100leaves", "tcga_breast", "citeseq_pbmc")
    },
}
NAMES = tuple(_LOADERS)
