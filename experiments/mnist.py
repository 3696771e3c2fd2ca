"""MNIST (LeCun, Cortes and Burges), from its original idx files."""

import gzip
import hashlib
import math
import os
import urllib.request
import zlib
from http.client import HTTPException
from pathlib import Path

import numpy as np

MIRROR = "https://storage.googleapis.com/cvdf-datasets/mnist/"
CHECKSUMS = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
"""The SHA-256 of each file once it is decompressed."""

Split = tuple[np.ndarray, np.ndarray]

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def load(folder: Path | None = None) -> tuple[Split, Split]:
    """The (m, 28, 28) images and (m,) labels for training, and for testing.

    They come from a folder of the four files, compressed or not; without one, from a download.
    """
    if folder is None:
        cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        folder = download(Path(cache, "jgt", "mnist"))
    train, train_labels, test, test_labels = (read_idx(_found(folder, name)) for name in CHECKSUMS)
    for images, labels in ((train, train_labels), (test, test_labels)):
        if labels.ndim != 1 or images.shape != (len(labels), 28, 28):
            raise ValueError(f"{folder} has images of {images.shape} with labels of {labels.shape}")
    return (train, train_labels), (test, test_labels)


def download(folder: Path, mirror: str = MIRROR) -> Path:
    """Fetch each file that the folder lacks or holds damaged. Only a sound one is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, checksum in CHECKSUMS.items():
        path, url = folder / f"{name}.gz", f"{mirror}{name}.gz"
        if path.exists() and _checksum(path.read_bytes()) == checksum:
            continue
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                packed = response.read()
        except (OSError, HTTPException) as error:
            raise OSError(f"cannot download {url} ({error}); name a folder with --data") from None
        if _checksum(packed) != checksum:
            raise ValueError(f"{url} is damaged: its checksum is wrong")
        path.write_bytes(packed)
    return folder


def read_idx(path: Path) -> np.ndarray:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if len(content) < 4 or any(content[:2]) or content[2] not in _TYPES:
        raise ValueError(f"{path} is not an idx file")
    start, kind = 4 + 4 * content[3], np.dtype(_TYPES[content[2]])
    shape = [int.from_bytes(content[at : at + 4], "big") for at in range(4, start, 4)]
    if len(content) != (size := start + math.prod(shape) * kind.itemsize):
        raise ValueError(f"{path} is damaged: it has {len(content)} bytes, and should have {size}")
    return np.frombuffer(content, kind, offset=start).reshape(shape)


def _found(folder: Path, name: str) -> Path:
    # Some archivers unpack train-images-idx3-ubyte.gz as train-images.idx3-ubyte.
    for path in (folder / x for x in (f"{name}.gz", name, name.replace("-idx", ".idx"))):
        if path.is_file():
            return path
    raise FileNotFoundError(f"{folder} has no {name}.gz; it needs MNIST's four idx files")


def _checksum(packed: bytes) -> str | None:
    try:
        return hashlib.sha256(gzip.decompress(packed)).hexdigest()
    except (EOFError, gzip.BadGzipFile, zlib.error):
        return None
