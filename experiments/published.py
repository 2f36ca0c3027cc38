"""The papers' figures, and the settings that they give per data set."""

SCORES = {
    "acm": (93.88, 77.35, 82.63, 93.82),
    "dblp": (93.34, 78.60, 83.94, 92.89),
    "imdb": (59.98, 9.13, 17.10, 45.65),
    "caltech101-20": (77.70, 73.11, 92.04),
    "scene15": (44.77, 45.66, 26.91),
    "landuse21": (27.76, 33.93, 13.88),
    "mnist-usps": (99.46, 98.46, 98.80),
    "bdgp": (99.00, 96.82, 97.53),
}
"""ACC, NMI, ARI and, for LGMGC, F1."""

EPOCHS = {"scene15": 500, "landuse21": 700}
"""200 elsewhere. VMC-CD's paper also tunes λ1, λ2 and μ per set, but does not give the values."""

GRAPH_SETS = ("acm", "dblp", "imdb", "yelp", "cora", "freebase")
VIEW_SETS = (
    *("scene15", "landuse21", "mnist-usps", "bdgp", "caltech101-20"),
    *("handwritten", "bbcsport", "100leaves", "tcga_breast", "citeseq_pbmc"),
)
