"""Scores of a clustering against known classes."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix


def score(truth: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    """ACC, NMI, ARI and macro F1 as fractions, over the samples whose class is not None or NaN.

    ACC and F1 share the one-to-one matching of clusters to classes that gets most samples right.
    """
    classes, clusters = (pd.factorize(pd.Series(np.asarray(x, dtype=object).ravel()))[0] for x in (truth, labels))
    if len(classes) != len(clusters):
        raise ValueError(f"Expected one true class for each of the {len(clusters)} labels, got {len(classes)}.")
    known = classes >= 0
    if not known.any():
        raise ValueError("No sample has a true class to score against.")
    classes, clusters = classes[known], clusters[known]
    table = contingency_matrix(classes, clusters)
    f1 = 2 * table / (table.sum(1, keepdims=True) + table.sum(0))
    # F1 only breaks ties, so that the score does not depend on the order of the samples.
    matching = linear_sum_assignment(table + f1 / (len(table) + 1), maximize=True)
    return {
        "acc": float(table[matching].sum() / len(classes)),
        "nmi": float(normalized_mutual_info_score(classes, clusters)),
        "ari": float(adjusted_rand_score(classes, clusters)),
        "f1": float(f1[matching].sum() / len(table)),
    }
