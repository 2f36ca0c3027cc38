"""The templates of the page and its figures. All text that they are given is escaped."""

import re
from functools import cache

import jinja2

from mvjax.report import colors
from mvjax.report.associations import Association
from mvjax.report.survival import Survival

# No XML file may hold these, escaped or not.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@cache
def template(name: str) -> jinja2.Template:
    """A file of the folder templates."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mvjax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "color": colors.color,
        "diverging": colors.diverging,
        "thousands": "{:,}".format,
        "probability": _probability,
        "p_value": _p_value,
        "label": _label,
    }
    return environment.get_template(name)


def _probability(value: float) -> str:
    return f"{value:.2g}" if value else "< 1e-300"


def _p_value(test: Association | Survival, equals: str = "") -> str:
    if not test.p_value:
        return _probability(0)
    is_least_possible = test.n_permutations and round(test.p_value * (test.n_permutations + 1)) == 1
    return ("≤ " if is_least_possible else equals) + _probability(test.p_value)


def _label(text: str, length: int) -> str:
    text = _NOT_XML.sub(" ", text)
    return text if len(text) <= length else text[: length - 1] + "…"
