"""The works that the methods paragraph may cite, by the short form that stands in its text."""

VMCCD, LGMGC = "Entropy 26:470, 2024", "Electronics 13:1788, 2024"

REFERENCES = {
    VMCCD: (
        "View-driven multi-view clustering via contrastive double-learning. Entropy 26(6):470, 2024. "
        "doi:10.3390/e26060470"
    ),
    LGMGC: (
        "Zhao X, Hou Z, Wang J. Local-global representation enhancement for multi-view graph clustering. "
        "Electronics 13(9):1788, 2024. doi:10.3390/electronics13091788"
    ),
    "Benjamini and Hochberg 1995": (
        "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and powerful approach to multiple "
        "testing. J R Stat Soc B 57:289-300, 1995"
    ),
    "Bergsma 2013": "Bergsma W. A bias-correction for Cramér's V and Tschuprow's T. J Korean Stat Soc 42:323-328, 2013",
    "Blondel et al. 2008": (
        "Blondel VD, Guillaume JL, Lambiotte R, Lefebvre E. Fast unfolding of communities in large networks. J Stat "
        "Mech P10008, 2008"
    ),
    "Hennig 2007": "Hennig C. Cluster-wise assessment of cluster stability. Comput Stat Data Anal 52:258-271, 2007",
    "Kang et al. 2021": (
        "Kang JB et al. Efficient and precise single-cell reference atlas mapping with Symphony. Nat Commun 12:5890, "
        "2021"
    ),
    "Kaplan and Meier 1958": (
        "Kaplan EL, Meier P. Nonparametric estimation from incomplete observations. J Am Stat Assoc 53:457-481, 1958"
    ),
    "Korsunsky et al. 2019": (
        "Korsunsky I et al. Fast, sensitive and accurate integration of single-cell data with Harmony. Nat Methods "
        "16:1289-1296, 2019"
    ),
    "Kruskal and Wallis 1952": (
        "Kruskal WH, Wallis WA. Use of ranks in one-criterion variance analysis. J Am Stat Assoc 47:583-621, 1952"
    ),
    "Newman 2016": (
        "Newman MEJ. Equivalence between modularity optimization and maximum likelihood methods for community "
        "detection. Phys Rev E 94:052315, 2016"
    ),
    "Peto and Peto 1972": (
        "Peto R, Peto J. Asymptotically efficient rank invariant test procedures. J R Stat Soc A 135:185-207, 1972"
    ),
}
