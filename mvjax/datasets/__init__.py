"""The public benchmarks by name, and synthetic data with known clusters."""

from mvjax.datasets.benchmarks import NAMES, load
from mvjax.datasets.dataset import Dataset
from mvjax.datasets.synthetic import digit_views, planted_counts, planted_graph, planted_views

__all__ = ["NAMES", "Dataset", "digit_views", "load", "planted_counts", "planted_graph", "planted_views"]
