"""The names by which people mark files, ids, classes, coordinates and what describes a table."""

import re
from pathlib import Path

import pandas as pd
from fsspec.utils import infer_compression

_ID = re.compile(r"id|(sample|node|cell|patient|subject|actor|obs)(ids?|names?)?|barcode")
_ROW_NAME = re.compile(
    r"(row)?names?|index|unnamed0|(id|sample|node|cell|patient|subject|actor|barcode)s|"
    r"(sample|patient|subject|case|participant)(no|nr|number)"
)
_ID_SUFFIX = re.compile(r".*([ _.-](id|ID|Id)|[a-z](ID|Id))")
_FEATURE_CORNER = re.compile(
    r"(gene|feature|probe(set)?|protein|peak|transcript|mirna|cpg|metabolite|hugo|ensembl(gene)?|entrez(gene)?|otu|asv)"
    r"s?(id|name|symbol)?s?|idref|symbol|compositeelementref"
)
_LABEL = re.compile(r"(true|class|node)?labels?|class(es)?|y(true)?|gt|gnd|(ground)?truth|target|celltype|subtype")
_AXIS = re.compile(r"(?:center|centroid|coord|pos|spatial)?([xyz])(?:centroid|coord|pos|location|um|px)?")
# Space Ranger's and Seurat's names for a spot's place in the image.
_IMAGE_AXES = {"pxlcolinfullres": "x", "pxlrowinfullres": "y", "imagecol": "x", "imagerow": "y"}
# Ensembl ids, Illumina and Affymetrix probes, microRNAs, peaks, and numbered names.
_FEATURE = (
    r"ENS[A-Z]*[GTP][0-9]{11}.*|cg[0-9]{8}|ILMN_[0-9]+|.+_at|(hsa|mmu)-(miR|mir|let).+|chr\w+[:_-][0-9]+[_-][0-9]+"
    r"|(?i:gene|probe|protein|peak|cpg|otu|asv)[ _.-]?[0-9]+"
)
# Cell barcodes, accessions of TCGA, GEO and SRA, and numbered names.
_SAMPLE = r".*[ACGT]{12}.*|TCGA[.-].+|(GSM|[SE]RR)[0-9]+.*|(?i:sample|cell|patient|subject|spot|tumou?r)[ _.-]?[0-9]+"
# Nearly every table of gene symbols has one of these, and no sample is named so.
_COMMON_GENES = ("ACTB", "GAPDH", "B2M", "MALAT1", "TP53", "EGFR", "ERBB2", "ESR1", "MKI67", "PTPRC", "CD3E", "VIM")
_NAMES_JUDGED = 200


def split_name(path: Path) -> tuple[str, str]:
    """("rna", ".csv") for rna.CSV.gz."""
    name = Path(path.stem) if infer_compression(path.name) else path
    return name.stem, name.suffix.lower()


def plain(name: object) -> str:
    """Lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", str(name).lower())


def names_samples(name: str) -> bool:
    """Whether a column of this name holds the ids wherever it stands."""
    return bool(_ID.fullmatch(plain(name)))


def names_features(name: str) -> bool:
    return bool(_FEATURE_CORNER.fullmatch(plain(name)))


def names_rows(name: str) -> bool:
    """Whether a first column of this name holds ids, of samples or of features."""
    is_common = _ROW_NAME.fullmatch(plain(name)) or _ID_SUFFIX.fullmatch(name)
    return names_samples(name) or names_features(name) or bool(is_common)


def names_labels(name: object) -> bool:
    return bool(_LABEL.fullmatch(plain(name)))


def axis_named(name: str) -> str | None:
    """The axis in space, x, y or z, that a column of this name gives."""
    match = _AXIS.fullmatch(plain(name))
    return match[1] if match else _IMAGE_AXES.get(plain(name))


def like_features(names: pd.Index) -> int:
    """1 for the names of features, -1 for those of samples, and 0 if they do not tell."""
    first = names[:_NAMES_JUDGED]
    if first.str.fullmatch(_SAMPLE).mean() > 0.5:
        return -1
    genes = [*_COMMON_GENES, *map(str.capitalize, _COMMON_GENES)]
    return int(first.str.fullmatch(_FEATURE).mean() > 0.5 or names.isin(genes).any())


def listed(names: pd.Index | list[str], most: int = 3) -> str:
    """The first few, for a message."""
    return ", ".join(map(str, names[:most])) + ", ..." * (len(names) > most)
