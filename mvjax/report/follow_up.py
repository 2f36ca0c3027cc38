"""Reads survival times and events from two annotation columns."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
import pandas as pd

_CENSORED = ("false", "no", "alive", "living", "censored")
_EVENT = ("true", "yes", "dead", "deceased", "died")
_WORDS = dict.fromkeys(_CENSORED, 0.0) | dict.fromkeys(_EVENT, 1.0)
# With the words of TCGA's clinical tables.
_GAPS = ("", "na", "nan", "n/a", "--", "'--", "unknown", "not reported", "[not available]", "[not applicable]")
_CODINGS = "0/1, True/False, 1/2 as in R, alive/dead, or 0:LIVING/1:DECEASED"
_MOST_LISTED = 12


def read_follow_up(annotations: pd.DataFrame, time: str, event: str) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's time, and its event: 1 if it happened then, and 0 if the sample was censored. NaN is unknown."""
    for name in (time, event):
        if name not in annotations:
            known = f"The annotations are {_listed(annotations)}" if annotations.shape[1] else "Give --annotations"
            raise ValueError(f"Survival needs the annotation column {name!r}, which is not there. {known}.")
    if time == event:
        raise ValueError(f"Survival needs two columns, TIME,EVENT; got {time!r} for both.")
    times, events = _read(annotations[time], _times), _read(annotations[event], _events)
    if np.isnan(times + events).all():
        raise ValueError(f"No sample has both a time in {time!r} and an event in {event!r}.")
    return times, events


def _read(column: pd.Series, parse: Callable[[pd.Series], np.ndarray]) -> np.ndarray:
    """Parse each distinct value once, since a long column has few."""
    codes, distinct = pd.factorize(column)
    return np.append(parse(pd.Series(distinct, name=column.name)), np.nan)[codes]


def _times(column: pd.Series) -> np.ndarray:
    text = _text(column)
    times = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    wrong = text.notna().to_numpy() & ~(np.isfinite(times) & (times >= 0))
    if wrong.any():
        raise ValueError(
            f"Survival times must be numbers of 0 or more, but {column.name!r} holds {_listed(column[wrong])}."
        )
    return times


def _events(column: pd.Series) -> np.ndarray:
    text = _text(column)
    # cBioPortal puts the code before a word, whatever the end point: "1:Recurred/Progressed".
    codes = text.str.replace(r"^([01]):.*", r"\1", regex=True)
    numbers = pd.to_numeric(codes, errors="coerce").to_numpy(float, na_value=np.nan)
    seen = set(numbers[text.notna().to_numpy()].tolist())
    if seen == {1, 2}:
        return numbers - 1
    events = np.where(np.isnan(numbers), text.map(_WORDS).to_numpy(float, na_value=np.nan), numbers)
    if not np.isin(events[text.notna().to_numpy()], (0, 1)).all():
        raise ValueError(
            f"Survival events must be coded as {_CODINGS}, but {column.name!r} holds "
            f"{_listed(column)}. Recode it as 1 for the event and 0 for censored."
        )
    if set(text.dropna().unique()) in ({"1"}, {"1.0"}):
        raise ValueError(
            f"Every event in {column.name!r} is 1, which means an event in the coding 0/1 and censored in R's 1/2. "
            "If every sample had the event, write True."
        )
    return events


def _text(column: pd.Series) -> pd.Series:
    text = column.astype("string").str.strip().str.lower()
    return text.mask(text.isin(_GAPS))


def _listed(values: Iterable[object]) -> str:
    shown = [repr(str(value)) for value in islice(values, _MOST_LISTED + 1)]
    return ", ".join(shown[:_MOST_LISTED]) + " and more" * (len(shown) > _MOST_LISTED)
