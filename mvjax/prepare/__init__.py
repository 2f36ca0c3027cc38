"""From tables and graphs as given to what the methods train on."""

from mvjax.prepare.align import align
from mvjax.prepare.matching import match
from mvjax.prepare.prepared import Preparation, Prepared
from mvjax.prepare.spatial import with_spatial_graph
from mvjax.prepare.stage import prepare

__all__ = ["Preparation", "Prepared", "align", "match", "prepare", "with_spatial_graph"]
