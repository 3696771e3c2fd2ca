"""Text on disk: plain or compressed, and never left half written."""

import contextlib
import gzip
import itertools
import lzma
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

FilePath = str | os.PathLike[str]

_COMPRESSED: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".xz": lzma.open}


class FormatError(ValueError):
    """A file is not what its format says. The message names the file, the line and the cause."""


def uncompressed(path: FilePath) -> Path:
    """The path without its .gz or .xz."""
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def read_text(path: FilePath) -> str:
    try:
        with _opener(path)(path, "rt", encoding="utf-8-sig") as file:
            return str(file.read())
    except UnicodeDecodeError:
        raise FormatError(f"{path}: not UTF-8 text") from None
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise FormatError(f"{path}: cannot be decompressed: {error}") from None


def line(*words: object) -> str:
    return " ".join(map(str, words))


def lines(words: Iterable[object], counts: Iterable[int], separator: str = " ") -> Iterator[str]:
    """The words in order, with so many on each line."""
    rest = map(str, words)
    return (separator.join(itertools.islice(rest, count)) for count in counts)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as draft, _opener(path)(draft, "wt", encoding="utf-8", newline="") as file:
        file.write(text)


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A draft that takes the file's place once it is whole, so that a failure loses nothing."""
    target = Path(path)
    if target.exists() and not target.is_file():
        # A device or a pipe must not be replaced.
        yield target
        return
    target = target.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".jgt") as folder:
            yield (draft := Path(folder, target.name))
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None


def _opener(path: FilePath) -> Callable[..., IO[Any]]:
    opener: Callable[..., IO[Any]] = _COMPRESSED.get(Path(path).suffix.lower(), open)
    return opener
