"""Fitting a correction for each batch factor and table, and extending it to new batches."""

import numpy as np

from mvjax.prepare.batches import Correction, fit_correction, is_drawn_from_batch
from mvjax.prepare.prepared import Prepared


def correct_batches(
    rng: np.random.Generator, prepared: Prepared, fitted: dict[str, dict[str, Correction]] | None
) -> None:
    """Give `prepared` a correction: one factor after another, each on what the earlier ones left.

    Corrections that were `fitted` before stay as they are for the batches that they know.
    """
    samples, corrections = prepared.samples, dict[str, dict[str, Correction]]()
    for factor in fitted or samples.batch:
        prepared.preparation = prepared.preparation._replace(correction=dict(corrections))
        corrections[factor] = {}
        for name, view in samples.views.items():
            batch, known = samples.batch[factor].array, fitted[factor][name] if fitted else None
            is_new = ~batch.isin(list(known.batches) if known else [])
            rows = np.flatnonzero(is_drawn_from_batch(batch, view.present & is_new))
            points = prepared.reduced(name, rows, even_rows=False)
            corrections[factor][name] = (
                known.extended(points, batch[rows]) if known else fit_correction(rng, points, batch[rows])
            )
    prepared.preparation = prepared.preparation._replace(correction=corrections or None)
