"""The methods paragraph: what was run, in sentences that a paper can take over."""

from collections.abc import Iterator, Sequence

from mvjax.data import Samples
from mvjax.report.associations import CHI_SQUARED, KRUSKAL_WALLIS
from mvjax.report.references import LGMGC, REFERENCES, VMCCD
from mvjax.report.summary import Input, Summary
from mvjax.result import Result

_SCALINGS = {
    "counts": "treated as counts (the square root of each value's share of its sample, with damped feature variances)",
    "logged": "turned back from logarithms into counts, and taken as the square root of each share of its sample",
    "positive": "square-root transformed and scaled",
    "scaled": "clipped at outliers and scaled",
    "centered": "centred",
    "none": "used as given",
}


def describe_methods(result: Result, samples: Samples, summary: Summary) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites."""
    sentences = [
        *_opening(summary),
        *_inputs(result, samples, summary),
        *_batches(result, summary),
        *_clustering(result, summary),
        *_tests(summary),
    ]
    text = " ".join(sentences)
    return text, [REFERENCES[cited] for cited in sorted(filter(text.__contains__, REFERENCES), key=text.index)]


def _opening(summary: Summary) -> Iterator[str]:
    seed = "no fixed seed" if summary.seed is None else f"seed {summary.seed}"
    samples, program = f"{summary.n_samples:,} samples", f"mvjax {summary.versions['mvjax']}"
    if summary.command == "predict":
        yield f"{samples} were assigned with {program}, without training, to the clusters of a saved model ({seed})."
    else:
        yield f"{samples} were clustered with {program} ({seed})."


def _inputs(result: Result, samples: Samples, summary: Summary) -> Iterator[str]:
    preparation = result.model.preparation
    for view in summary.views:
        if view.kind == "table":
            yield _table(view, preparation.table_weights[view.name], preparation.reducers[view.name].axes.shape)
            continue
        spatial = " of spatial neighbours" * samples.layers[view.name].spatial
        graph = f"The graph '{view.name}'{spatial} ({view.n_edges:,} edges)"
        if not preparation.layer_weights[view.name]:
            yield f"{graph} was left out."
        else:
            yield f"{graph} was used" + ("." if view.weight is None else f" with a weight of {view.weight:.2f}.")
    if absent := [f"'{name}'" for name in preparation.reducers if name not in samples.views]:
        yield f"These samples lack the model's {_joined(absent)}."
    if preparation.structure is not None and result.embedded.graph is None:
        yield "Leading eigenvectors of the graph served as node features."


def _table(view: Input, weight: float, axes: tuple[int, ...]) -> str:
    table = f"The table '{view.name}' ({view.n_features:,} features)"
    if not weight:
        return f"{table} was left out{', as it could not be told from noise' * view.uninformative}."
    steps = [_SCALINGS[str(view.preprocessing)]]
    if all(axes):
        steps.append(f"reduced to {axes[1]} principal components")
    return f"{table} was {_joined([*steps, f'given a weight of {weight:.2f}'])}."


def _batches(result: Result, summary: Summary) -> Iterator[str]:
    if correction := result.model.preparation.correction:
        yield (
            f"Batch effects of {_joined([repr(str(factor)) for factor in correction])} were removed from the principal "
            "components by a mixture of linear corrections, in the manner of Harmony (Korsunsky et al. 2019)."
        )
        if summary.command == "predict":
            yield "Any new batch was mapped onto the saved mixture, in the manner of Symphony (Kang et al. 2021)."


def _clustering(result: Result, summary: Summary) -> Iterator[str]:
    if result.embedded.graph is not None:  # Only communities of the graph itself are assigned through its edges.
        yield f"The clusters were found by {summary.found_by} (Blondel et al. 2008; Newman 2016)."
    else:
        yield from _embedding(result, summary)
        yield from _partition(result)
    if result.model.config.n_clusters == "auto":
        score = " by a score that joins the silhouette and the modularity" * (result.embedded.graph is None)
        yield f"The number of clusters, {summary.n_clusters:,}, was chosen from the data{score}."
    else:
        yield f"The number of clusters, {summary.n_clusters:,}, was given."
    if summary.stability:
        yield "Each cluster's stability is its mean Jaccard index under resampling (Hennig 2007)."


def _embedding(result: Result, summary: Summary) -> Iterator[str]:
    settings, preparation = summary.settings, result.model.preparation
    has_graph = bool(preparation.layer_weights)
    if not summary.uses_codes:
        yield f"The clusters were found by {summary.found_by}."
        complete = {view.name for view in summary.views if not view.n_lacking}
        if any(weight and name not in complete for name, weight in preparation.table_weights.items()):
            yield (
                f"The networks of VMC-CD ({VMCCD}) only estimated the views that samples lack."
                if settings["epochs"]
                else "The views that samples lack were estimated from their other views by ridge regression."
            )
        return
    yield f"The clusters were found by {summary.found_by} ({LGMGC if has_graph else VMCCD}), as implemented in mvjax."
    if has_graph and settings["order"]:
        yield f"The features were smoothed over the graph by a filter of order {settings['order']}."
    if settings["epochs"]:
        limit = settings["max_samples"]
        is_sampled = limit and (summary.command == "predict" or limit < summary.n_samples)
        yield f"Training took {settings['epochs']:,} epochs" + (
            f", on at most {limit:,} samples." if is_sampled else "."
        )
        if not has_graph and preparation.correction:
            yield "Each step drew its samples from one batch."
    if not has_graph and settings["input_weight"]:
        yield "The learned codes were joined with the prepared tables."


def _partition(result: Result) -> Iterator[str]:
    config, preparation = result.model.config, result.model.preparation
    mixture = ", refined into a Gaussian mixture with one shared covariance"
    if preparation.layer_weights:
        mixture += " unless that lowered the graph's modularity"
    yield f"The embedding was partitioned by k-means{mixture * config.mixture}."
    if config.merge:
        yield "Small populations that stood apart were allowed their own clusters."


def _tests(summary: Summary) -> Iterator[str]:
    if any(view.kind == "table" for view in summary.views):
        logged = any(view.preprocessing == "counts" for view in summary.views)
        counts = ", for counts on log(1 + count) at equal depth" * logged
        yield f"Markers were ranked by Cohen's d against all other samples{counts}."
    tests = {association.test for association in summary.annotations}
    if CHI_SQUARED in tests:
        permuted = any(association.n_permutations for association in summary.annotations)
        yield (
            "Categorical annotations were compared with the clusters by Pearson's chi-squared test"
            f"{', by permutation where expected counts were small' * permuted}, "
            "with the bias-corrected Cramér's V (Bergsma 2013)."
        )
    if KRUSKAL_WALLIS in tests:
        yield "Numeric annotations were compared by rank (Kruskal and Wallis 1952), with eta squared."
    if len(summary.annotations) > 1:
        yield f"The {len(summary.annotations)} p-values were adjusted for multiple tests (Benjamini and Hochberg 1995)."
    if survival := summary.survival:
        yield f"Survival was estimated for each cluster from {survival.n:,} samples in all (Kaplan and Meier 1958)."
        if survival.p_value is not None:
            permuted_by = f", with {survival.n_permutations:,} permutations" * bool(survival.n_permutations)
            without = f", leaving out {len(survival.left_out):,} with too little follow-up" * bool(survival.left_out)
            yield f"The clusters were compared by the log-rank test (Peto and Peto 1972){permuted_by}{without}."


def _joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
