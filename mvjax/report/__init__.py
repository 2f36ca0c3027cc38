"""The files that describe a clustering: tables, a summary and a page of plots."""

from mvjax.report.clustering import Clustering
from mvjax.report.folder import MODEL, check_folder, replacing_results
from mvjax.report.markers import find_markers
from mvjax.report.outputs import write_outputs
from mvjax.report.summary import Summary, View, describe_views

__all__ = [
    "MODEL",
    "Clustering",
    "Summary",
    "View",
    "check_folder",
    "describe_views",
    "find_markers",
    "replacing_results",
    "write_outputs",
]
