"""Lets several commands share a group of options, which Typer would have each of them list."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command` with each parameter that is a dataclass shown to Typer as that class's fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if dataclasses.is_dataclass(p.annotation)
    }

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})
        command(**values)

    flat = []
    for name, parameter in parameters.items():
        members = inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        flat += [member.replace(kind=inspect.Parameter.KEYWORD_ONLY) for member in members]
    vars(gathered)["__signature__"] = inspect.Signature(flat)
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gathered
