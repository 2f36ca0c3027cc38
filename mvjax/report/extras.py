"""What a user may ask of the results beyond the usual files."""

from dataclasses import dataclass

from mvjax.data import Samples
from mvjax.report.follow_up import read_follow_up


@dataclass(frozen=True)
class Extras:
    """Further results. None of them reaches the fit.

    Args:
        survival: Two annotation columns, the time and the event, for Kaplan-Meier curves and a log-rank test.
        all_markers: Write every feature of every cluster to markers.csv, as gene-set tools need.
        figures: Also write each figure of the page as an SVG file under figures/.
    """

    survival: tuple[str, str] | None = None
    all_markers: bool = False
    figures: bool = False


def check_extras(samples: Samples, extras: Extras) -> None:
    """Refuse, before any training, `extras` that the `samples` cannot give.

    Raises:
        ValueError: If a survival column is absent, a time is negative or no number, or an event cannot be read.
    """
    if extras.survival:
        read_follow_up(samples.annotations, *extras.survival)
