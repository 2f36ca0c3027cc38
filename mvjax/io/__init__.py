"""Files and in-memory objects as tables and graphs."""

from mvjax.io.objects import as_graphs, as_tables

__all__ = ["as_graphs", "as_tables"]
