"""One pure function per loss term. Equation numbers are those of each method's paper."""

from mvjax.losses.graph import adjacency_reconstruction, cosine_similarity, gram_matrix, neighborhood_contrast
from mvjax.losses.views import cluster_contrast, feature_contrast, instance_contrast, view_reconstruction

__all__ = [
    "adjacency_reconstruction",
    "cluster_contrast",
    "cosine_similarity",
    "feature_contrast",
    "gram_matrix",
    "instance_contrast",
    "neighborhood_contrast",
    "view_reconstruction",
]
