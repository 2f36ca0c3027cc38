"""The files that describe a result: tables, a summary and a page of plots."""

from mvjax.report.extras import Extras, check_extras
from mvjax.report.folder import MODEL, check_folder, replacing_results
from mvjax.report.markers import find_markers
from mvjax.report.outputs import write_outputs, write_results
from mvjax.report.summary import describe_inputs, summarize

__all__ = [
    "MODEL",
    "Extras",
    "check_extras",
    "check_folder",
    "describe_inputs",
    "find_markers",
    "replacing_results",
    "summarize",
    "write_outputs",
    "write_results",
]
