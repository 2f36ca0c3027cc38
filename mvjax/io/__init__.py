"""Files and in-memory objects as tables and graphs."""

from mvjax.io.arrays import load_mat
from mvjax.io.graph_objects import as_graphs
from mvjax.io.inputs import Inputs, read_inputs
from mvjax.io.objects import as_tables
from mvjax.io.options import Metadata, ReadOptions

__all__ = ["Inputs", "Metadata", "ReadOptions", "as_graphs", "as_tables", "load_mat", "read_inputs"]
