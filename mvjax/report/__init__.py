"""The files that describe a result: tables, a summary and a page of figures."""

from mvjax.report.extras import Extras, check_extras
from mvjax.report.folder import MODEL, check_folder, replacing_results
from mvjax.report.outputs import write_results
from mvjax.report.summary import describe_inputs

__all__ = ["MODEL", "Extras", "check_extras", "check_folder", "describe_inputs", "replacing_results", "write_results"]
