"""A file as text."""

import zipfile
from pathlib import Path

from charset_normalizer import from_bytes
from fsspec.compression import compr
from fsspec.utils import infer_compression

from mvjax.io.guards import Refusal, check_size, decoding

LONGEST_LINE = 1 << 28
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_text(path: Path) -> bytes:
    """The whole file, decompressed if its name says so, as UTF-8 with Unix line ends."""
    blocks, compression = list[bytes](), infer_compression(path.name)
    with path.open("rb") as file, decoding(path, compression or "text"), compr[compression](file, mode="rb") as stream:
        if compression == "zip":
            _check_single_file(path)
        while block := stream.read(LONGEST_LINE):
            if len(block) == LONGEST_LINE and b"\n" not in block and b"\r" not in block:
                raise Refusal(f"{path} has a line of more than {LONGEST_LINE:,} characters.")
            blocks.append(block)
            check_size(path, 2 * sum(map(len, blocks)))
    text = b"".join(blocks)
    if not text.isascii():
        # A table is no prose, so a sample of one character leaves the choice to the first encoding that is valid.
        match = from_bytes(text, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
        text = str(match).encode() if match else b"\0"
    if b"\0" in text:
        raise Refusal(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. In Excel, save it as 'CSV UTF-8'.")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _check_single_file(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    if len(names) != 1:
        raise Refusal(f"{path} holds {len(names)} entries ({', '.join(names[:3])}). Unpack it, and give the files.")
