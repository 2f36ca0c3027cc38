"""Finds a benchmark's file: in the folder that MVJAX_DATA names, or else by a checked download."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

HOST = "https://raw.githubusercontent.com"
_RETRIES = 3


@dataclass(frozen=True)
class Source:
    folder: str
    """Repository, commit and folder."""
    sha256: str | None = None
    git_blob_id: str | None = None
    """The checksum for a file known only from its repository's tree."""


_COMPLETER = "XLearning-SCU/2021-CVPR-Completer/ad37110046234341dab63b0ed0c862680a69e27a/data"
_HAN = "Jhy1993/HAN/71bac29a07fb8fab908d50a806a7bc38aa6c6611/data/DBLP_four_area"
SOURCES = {
    "ACM3025.mat": Source(
        "googlebaba/WWW2020-O2MAC/f663628eddd253c23c5c60f5a098c1ad38e92e6d/data",
        "b10e486a49892307a56a3d9ad48128a948d2bf2da19db9e6e7f79c6622529fdc",
    ),
    "imdb5k.mat": Source(
        "chenzl23/AMOGCN/ab9e96e69062ff4b8b019243e94442b419d7ffea/data",
        "6f4f4770b2db97baac7be6f78ce352335fb7bf576e4a17afeaf7093aa4613527",
    ),
    "Scene-15.mat": Source(_COMPLETER, "ec33b5e1f53eea04ccacc8b7bdfc6091ed490b04214eb41fd83c05a0a173221f"),
    "LandUse-21.mat": Source(_COMPLETER, "6441fc42e84a83729e5a6436f4c1544dcc3fe115558458495b165677a732b67f"),
    "Caltech101-20.mat": Source(_COMPLETER, git_blob_id="f61831f54343b90b1adc8da218a98ee855fe8974"),
    "MNIST_USPS.mat": Source(
        "myliu2048/DSE-FDMC/b78d8506cad427013f1bce9ee13daf5ed6e62241/data",
        "0130ae9ce7d395543df841d25e84d99354dcb77993006d390d3c42d4c2e3f056",
    ),
    "BDGP.mat": Source(
        "scutbioinformatics/CELT/3a66b240d7957e7b6dfbe52ba26d0f41f55255a7",
        "dd53d29ad7cfd3adf4caf5203f51387b97981d60cd427798acfe1f2481363e11",
    ),
    "author_label.txt": Source(_HAN, "0930fc9116caccc64e6a07a54164dfc9d2e21c9ed6e620f464a2b687b6e88281"),
    "paper_author.txt": Source(_HAN, "8d5e93dd298b4ab5ac9e800405599a0ccad250f16028efe78b3e7e1ac16fde74"),
    "paper_conf.txt": Source(_HAN, "43dfb296928f09d71b1e938fa34b952e1c7e280dd06d2b1e3ef8c5d5762beb86"),
    "paper_term.txt": Source(_HAN, "e8f22b835c51b9cd85f4ee7c8158db06f644dcae95660e9e822f69cd1df0ee18"),
    "term.txt": Source(_HAN, "63f9eb972db4c2cae6a9cd0b746f58e5012db87c72f0a25fd5de1b7d8d8eb2e7"),
    "a_feat.npz": Source(
        "liun-online/HeCo/20e8ca2042838877b2c815279920218b6bbea1db/data/dblp",
        "997876bf8d90d29fdb90bf4801a9909893a9ee5646a85aeca079ce167595ec41",
    ),
}


def locate(name: str) -> Path:
    """The path of the file `name`. A copy in MVJAX_DATA is used as it is, and nothing is written there."""
    folder = os.environ.get("MVJAX_DATA")
    if folder and (Path(folder).expanduser() / name).is_file():
        return Path(folder).expanduser() / name
    where = f"the folder that MVJAX_DATA names ({folder or 'it is not set'})"
    if name not in SOURCES:
        raise FileNotFoundError(f"{name} has no download. Put it in {where}; docs/datasets.md gives its layout.")
    base_url = f"{HOST}/{SOURCES[name].folder}/"
    try:
        return _download(name, base_url)
    except (OSError, ValueError) as error:
        raise OSError(f"Could not download {name}. Fetch {base_url}{name} and put it in {where}. {error}") from error


def _download(name: str, base_url: str) -> Path:
    import pooch  # Slow to import, and not needed with a local copy.

    source = SOURCES[name]
    cache = platformdirs.user_cache_path("mvjax") / "datasets"

    def download(url: str, path: str, store: pooch.Pooch) -> None:
        pooch.HTTPDownloader()(url, path, store)
        if source.git_blob_id and _git_blob_id(Path(path).read_bytes()) != source.git_blob_id:
            raise ValueError(f"The downloaded file does not match its git blob id, {source.git_blob_id}.")

    store = pooch.create(cache, base_url, registry={name: source.sha256}, retry_if_failed=_RETRIES)
    return Path(store.fetch(name, downloader=download))


def _git_blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
