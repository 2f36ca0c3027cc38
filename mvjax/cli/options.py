"""The arguments and options of the commands, each described once."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

DEFAULT_OUT = Path("mvjax-out")
_FOR_FILE = re.compile(
    r"(?P<file>.+?):(--)?((?P<no>no-)?(?P<flag>header|ids)|(?P<setting>samples=(rows|columns)|decimal=[.,]|"
    r"first-node=[01]|(id-column|id-pattern|keep|edge-columns)=.+))"
)

Model = Annotated[Path, Argument(metavar="MODEL", help="A model.safetensors from `mvjax cluster`.")]
Tables = Annotated[
    list[Path] | None,
    Argument(metavar="TABLE", help="Files or folders of features. FILE:PART reads one part.", show_default=False),
]
Graphs = Annotated[
    list[Path] | None,
    Option("--graph", metavar="FILE", help="A network, edge list or adjacency matrix; repeat it for more layers."),
]
Count = Annotated[str, Option("-k", "--clusters", metavar="N", help="The number of clusters, or auto to choose it.")]
Labels = Annotated[str | None, Option(metavar="FILE[:COLUMN]", help="Known classes. They only score the result.")]
Batch = Annotated[
    list[str] | None,
    Option(metavar="[FILE:]COLUMN", help="What the clusters must not follow, such as the donor or run. Repeatable."),
]
Spatial = Annotated[bool, Option("--spatial", help='Cluster tissue domains, by the coordinates in obsm["spatial"].')]
Coordinates = Annotated[
    Path | None, Option(metavar="FILE", help="A table of ids and x, y and perhaps z. It implies --spatial.")
]
Annotations = Annotated[
    Path | None, Option(metavar="FILE", help="What else is known of the samples. It only describes the clusters.")
]
Survival = Annotated[
    str | None, Option(metavar="TIME,EVENT", help="Two annotations, for Kaplan-Meier curves and a log-rank test.")
]
AllMarkers = Annotated[bool, Option("--all-markers", help="List every feature in markers.csv, for gene-set tools.")]
Figures = Annotated[bool, Option("--figures", help="Also save the report's figures as SVG, in DIR/figures.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The seed of every random choice.")]
Preprocess = Annotated[
    list[str] | None,
    Option(metavar="VIEW=KIND", help="A view's preprocessing, in place of the one chosen from its data; repeatable."),
]
Weights = Annotated[
    list[str] | None,
    Option("--weight", metavar="VIEW=W", help="A fixed weight for a table or layer; 0 leaves it out. Repeatable."),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the results that DIR already holds.")]
Cache = Annotated[bool, Option(help="Keep compiled code in the user's cache folder, for faster later runs.")]

Samples = Annotated[
    Literal["rows", "columns"] | None, Option(help="Where the tables hold their samples, if the ids do not tell.")
]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether first rows hold names, if unclear.")]
Ids = Annotated[bool | None, Option("--ids/--no-ids", help="Whether first columns hold ids, if unclear.")]
IdColumn = Annotated[str | None, Option(metavar="NAME", help="The column, or the row of a header, that holds the ids.")]
IdPattern = Annotated[
    str | None, Option(metavar="REGEX", help="The part of an id that counts, such as '^.{12}' for TCGA's patients.")
]
Keep = Annotated[
    list[str] | None, Option(metavar="NAME", help="A column or row that is data, whatever its name says. Repeatable.")
]
Decimal = Annotated[
    Literal[".", ","] | None, Option(help="The decimal mark, if unclear. The other one then separates thousands.")
]
Stack = Annotated[
    bool, Option("--stack", help="The files hold different samples with the same features. Each is a batch.")
]
PerFile = Annotated[
    list[str] | None,
    Option(
        "--for",
        metavar="FILE:OPTION",
        help="A reading option for one file, as in rna.csv:no-header or rna.csv:id-column=case. Repeatable.",
    ),
]
EdgeColumns = Annotated[
    str | None,
    Option(metavar="ROLES", help="An edge list's columns, such as layer,source,target,weight; skip leaves one out."),
]
FirstNode = Annotated[
    int | None, Option(metavar="0|1", help="The number that edge lists give the first row of a table without ids.")
]

Distributed = Annotated[
    bool, Option("--distributed", help="Run as one of several processes. Only process 0 prints and writes results.")
]
Coordinator = Annotated[str | None, Option(metavar="HOST:PORT", help="With --distributed: the address of process 0.")]
Processes = Annotated[int | None, Option(min=1, metavar="N", help="With --distributed: the number of processes.")]
ProcessId = Annotated[int | None, Option(min=0, metavar="I", help="With --distributed: this process, from 0.")]


@dataclass(frozen=True)
class Files:
    """What to read."""

    tables: Tables = None
    graph: Graphs = None
    labels: Labels = None
    batch: Batch = None
    spatial: Spatial = False
    coordinates: Coordinates = None
    annotations: Annotations = None

    @property
    def is_tissue(self) -> bool:
        return self.spatial or self.coordinates is not None


@dataclass(frozen=True)
class Output:
    """What to write, and where."""

    survival: Survival = None
    all_markers: AllMarkers = False
    figures: Figures = False
    out: Out = DEFAULT_OUT
    overwrite: Overwrite = False

    def __post_init__(self) -> None:
        if self.survival is not None and (self.survival.count(",") != 1 or not all(self.time_and_event or ())):
            raise BadParameter(f"expected TIME,EVENT, got {self.survival!r}.", param_hint="--survival")

    @property
    def time_and_event(self) -> tuple[str, str] | None:
        if self.survival is None:
            return None
        time, event = self.survival.split(",")
        return time.strip(), event.strip()


@dataclass(frozen=True)
class Reading:
    """The fields of `mvjax.io.ReadOptions`."""

    samples: Samples = None
    header: Header = None
    ids: Ids = None
    id_column: IdColumn = None
    id_pattern: IdPattern = None
    keep: Keep = None
    decimal: Decimal = None
    edge_columns: EdgeColumns = None
    first_node: FirstNode = None
    stack: Stack = False
    per_file: PerFile = None

    def by_file(self) -> dict[str, dict[str, Any]]:
        """The options of `per_file` as fields, by file."""
        files: dict[str, dict[str, Any]] = {}
        for setting in self.per_file or ():
            if not (match := _FOR_FILE.fullmatch(setting)):
                forms = "header, ids, no-header, no-ids, or another reading option as NAME=VALUE"
                raise BadParameter(f"expected FILE:OPTION with {forms}; got {setting!r}.", param_hint="--for")
            fields = files.setdefault(match["file"], {})
            if match["flag"]:
                fields[match["flag"]] = not match["no"]
                continue
            name, _, value = match["setting"].partition("=")
            typed = {"keep": [*fields.get("keep", ()), value], "first-node": value.isdecimal() and int(value)}
            fields[name.replace("-", "_")] = typed.get(name, value)
        return files


@dataclass(frozen=True)
class Runtime:
    """The arguments of `runtime.start`."""

    cache: Cache = True
    distributed: Distributed = False
    coordinator: Coordinator = None
    processes: Processes = None
    process_id: ProcessId = None

    def __post_init__(self) -> None:
        if self.coordinator is not None and not re.fullmatch(r".+:\d+", self.coordinator):
            raise BadParameter(f"expected HOST:PORT, got {self.coordinator!r}.", param_hint="--coordinator")


def cluster_count(text: str) -> int | str:
    if text != "auto" and not text.isdecimal():
        raise BadParameter(f"expected a whole number or auto, got {text!r}.", param_hint="-k")
    return text if text == "auto" else int(text)


def by_view[Value](
    settings: list[str] | None, option: str, form: str, parse: Callable[[str], Value]
) -> dict[str, Value] | None:
    """The values of an `option` that is given as VIEW=VALUE, by view."""
    pairs = [setting.rpartition("=") for setting in settings or []]
    with suppress(ValueError):
        if all(view and value for view, _, value in pairs):
            return {view: parse(value) for view, _, value in pairs} or None
    raise BadParameter(f"expected {form}, got {' '.join(settings or [])!r}.", param_hint=option)
