"""The quickest usual way from an .h5ad to clusters, by scanpy or by brisc. It writes the labels, and no report.

python fastest_cells.py scanpy|brisc FILE.h5ad LABELS.npy [BATCH_COLUMN]
"""

import sys

import numpy as np


def by_scanpy(path: str, batch: str | None) -> np.ndarray:
    """Normalising, components, perhaps Harmony, neighbours and Leiden. Proteins join as centred log-ratios."""
    import scanpy as sc
    import scipy.sparse as sp

    # With SciPy's sparse arrays, pynndescent still asks for this method of its matrices.
    sp.csr_array.getnnz = sp.csr_matrix.getnnz
    data = sc.io.read_h5ad(path)
    sc.pp.normalize_total(data)
    sc.pp.log1p(data)
    sc.pp.pca(data, 30, svd_solver="covariance_eigh")
    components = data.obsm["X_pca"]
    if "protein" in data.obsm:
        logs = np.log1p(data.obsm["protein"].to_numpy())
        components = np.hstack([components, sc.pp.pca(logs - logs.mean(1, keepdims=True), 20)])
    if batch:
        import harmonypy

        corrected = np.asarray(harmonypy.run_harmony(components.astype(float), data.obs, batch, verbose=False).Z_corr)
        components = corrected if len(corrected) == data.n_obs else corrected.T
    data.obsm["components"] = components
    sc.pp.neighbors(data, use="obsm.components")
    sc.tl.leiden(data, flavor="igraph", n_iterations=2, directed=False)
    return data.obs["leiden"].astype(int).to_numpy()


def by_brisc(path: str, batch: str | None) -> np.ndarray:
    """On the genes alone."""
    from brisc import SingleCell

    cells = SingleCell(path).skip_qc().hvg().normalize().pca()
    cells = cells.harmonize(batch_column=batch).neighbors(PC_key="harmony") if batch else cells.neighbors()
    return cells.shared_neighbors().cluster().obs["cluster"].to_numpy().astype(int)


if __name__ == "__main__":
    tool, path, out, *batch = sys.argv[1:]
    np.save(out, {"scanpy": by_scanpy, "brisc": by_brisc}[tool](path, batch[0] if batch else None))
