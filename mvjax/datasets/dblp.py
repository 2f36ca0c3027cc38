"""DBLP's author graphs, built from the sources because their terms forbid redistribution."""

import numpy as np
import scipy.sparse as sp

from mvjax.datasets.arrays import class_numbers, dense, edges
from mvjax.datasets.dataset import Dataset
from mvjax.datasets.files import locate


def load_dblp() -> Dataset:
    """Labelled authors, sorted by id, linked by a shared paper (APA), conference (APCPA) or title term (APTPA)."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # Slow to import; no other loader needs it.

    labelled = _pairs("author_label.txt", int)
    authors, classes = labelled[labelled[:, 0].argsort()].T
    terms = _pairs("term.txt", str)
    stop_words = terms[np.isin(terms[:, 1], list(ENGLISH_STOP_WORDS)), 0].astype(int)
    written, published, titled = (_pairs(f"paper_{kind}.txt", int) for kind in ("author", "conf", "term"))
    titled = titled[~np.isin(titled[:, 1], stop_words)]

    n_papers = max(pairs[:, 0].max() for pairs in (written, published, titled)) + 1
    papers = _incidence(written, n_papers).T.tocsr()[authors]
    return Dataset(
        class_numbers(classes),
        features=dense(sp.load_npz(locate("a_feat.npz"))),
        graphs={
            "APA": (papers @ papers.T).sorted_indices().astype(np.float32),
            "APCPA": _share_a_column(papers @ _incidence(published, n_papers)),
            "APTPA": _share_a_column(papers @ _incidence(titled, n_papers)),
        },
    )


def _pairs(name: str, dtype: type) -> np.ndarray:
    return np.loadtxt(locate(name), dtype, comments=None, delimiter="\t", usecols=(0, 1), encoding="latin-1", ndmin=2)


def _incidence(pairs: np.ndarray, n_rows: int) -> sp.csr_array:
    rows, columns = pairs.T.astype(np.int32)
    return sp.csr_array((np.ones(len(pairs), bool), (rows, columns)), shape=(n_rows, columns.max() + 1))


def _share_a_column(incidence: sp.csr_array) -> sp.csr_array:
    """The pattern of `incidence @ incidence.T`. A third of it is filled, so bit sets beat a sparse product."""
    members = np.packbits(incidence.T.toarray(order="C"), axis=1)
    columns_by_row = np.split(incidence.indices, incidence.indptr[1:-1])
    linked = np.stack([np.bitwise_or.reduce(members[columns]) for columns in columns_by_row])
    return edges(np.unpackbits(linked, axis=1, count=incidence.shape[0]).view(bool))
