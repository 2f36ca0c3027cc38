"""The names by which people mark ids, classes, coordinates and the columns of edge lists."""

import re

_ID = re.compile(r"ids?|(sample|node|cell|patient|subject|actor|obs)(s|ids?|names?)?|barcodes?")
_ROW_NAME = re.compile(r"(row)?names?|index|unnamed0|idref|(gene|feature|probe|protein)(id|name|symbol)?")
_ID_SUFFIX = re.compile(r".*([ _.-](id|ID|Id)|[a-z](ID|Id))")
_LABEL = re.compile(r"(true|class|node)?labels?|class(es)?|y(true)?|gt|gnd|(ground)?truth|target|celltype|subtype")
_AXIS = re.compile(r"(?:center|centroid|coord|pos|spatial)?([xyz])(?:centroid|coord|pos|location|um|px)?")
# Space Ranger's and Seurat's names for a spot's place in the image.
_IMAGE_AXES = {"pxlcolinfullres": "x", "pxlrowinfullres": "y", "imagecol": "x", "imagerow": "y"}
_EDGE_ROLES = {
    "source": re.compile(r"(source|src|from)(node)?(id)?|(node|actor|vertex|id|protein|gene)[1a]|u"),
    "target": re.compile(r"(target|tgt|dst|dest|destination|to)(node)?(id)?|(node|actor|vertex|id|protein|gene)[2b]|v"),
    "weight": re.compile(r"(edge)?weights?|w"),
    "layer": re.compile(r"layer(id|name|label)?|relation(ship)?|view|edgetype"),
}


def plain(name: object) -> str:
    """Lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", str(name).lower())


def names_samples(name: str) -> bool:
    """Whether a column of this name holds the ids wherever it stands."""
    return bool(_ID.fullmatch(plain(name)))


def names_rows(name: str) -> bool:
    """Whether a first column of this name holds ids, of samples or of features."""
    return names_samples(name) or bool(_ROW_NAME.fullmatch(plain(name)) or _ID_SUFFIX.fullmatch(name))


def names_labels(name: object) -> bool:
    return bool(_LABEL.fullmatch(plain(name)))


def axis_named(name: str) -> str | None:
    """The axis in space, x, y or z, that a column of this name gives."""
    match = _AXIS.fullmatch(plain(name))
    return match[1] if match else _IMAGE_AXES.get(plain(name))


def edge_role(name: str) -> str | None:
    return next((role for role, pattern in _EDGE_ROLES.items() if pattern.fullmatch(plain(name))), None)
