"""Which way round a table lies that has no other table or graph to share its ids with."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from mvjax.io.columns import read_columns
from mvjax.io.names import names_samples, plain
from mvjax.io.sheets import Sheet

_FEATURE_CORNER = re.compile(
    r"(gene|feature|probe(set)?|protein|peak|transcript|mirna|cpg|metabolite|hugo|ensembl(gene)?|entrez(gene)?|otu|asv)"
    r"s?(id|name|symbol)?s?|idref|symbol"
)
# Ensembl ids, Illumina and Affymetrix probes, microRNAs, peaks, and numbered names.
_FEATURE = re.compile(
    r"ENS[A-Z]*[GTP][0-9]{11}.*|cg[0-9]{8}|ILMN_[0-9]+|.+_at|(hsa|mmu)-(miR|mir|let).+|chr\w+[:_-][0-9]+[_-][0-9]+"
    r"|(?i:gene|probe|protein|peak|cpg|otu|asv)[ _.-]?[0-9]+"
)
# Cell barcodes, accessions of TCGA, GEO and SRA, and numbered names.
_SAMPLE = re.compile(
    r".*[ACGT]{12}.*|TCGA[.-].+|(GSM|[SE]RR)[0-9]+.*|(?i:sample|cell|patient|subject|spot|tumou?r)[ _.-]?[0-9]+"
)
# Nearly every table of gene symbols has one of these, and no sample is named so.
_COMMON_GENES = {"ACTB", "GAPDH", "B2M", "MALAT1", "TP53", "EGFR", "ERBB2", "ESR1", "MKI67", "PTPRC", "CD3E", "VIM"}
_NAMES_JUDGED = 200


def lone_axis(sheet: Sheet, sample_sheets: Iterable[Path]) -> int:
    """1 if the samples are the columns, by the ids in `sample_sheets` or by the table's own names; else 0."""
    if sheet.oriented or sheet.rows is None or sheet.columns is None:
        return 0
    for path in sample_sheets:
        columns = read_columns(path, None, sheet.columns.append(sheet.rows), len(sheet.rows))
        listed = next((column.index for column in columns.values()), pd.Index([]))
        in_rows, in_columns = (listed.isin(names).sum() for names in (sheet.rows, sheet.columns))
        if in_rows != in_columns:
            return int(in_columns > in_rows)
    if names_samples(sheet.corner) and plain(sheet.corner) not in ("id", "ids"):
        return 0
    for_columns = bool(_FEATURE_CORNER.fullmatch(plain(sheet.corner))) + _like_features(sheet.rows)
    return int(for_columns > _like_features(sheet.columns))


def _like_features(names: pd.Index) -> int:
    """1 for the names of features, -1 for those of samples, and 0 if they do not tell."""
    first = names[:_NAMES_JUDGED]
    if first.str.fullmatch(_FEATURE).mean() > 0.5 or names.str.upper().isin(_COMMON_GENES).any():
        return 1
    return -int(first.str.fullmatch(_SAMPLE).mean() > 0.5)
