"""What the subcommands share: kinds of option, and the way to speak."""

import argparse
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax

from jgt.io.files import READERS
from jgt.io.text import write_text


def say(message: str) -> None:
    print(f"jgt: {message}", file=sys.stderr)


def add_input(parser: argparse.ArgumentParser, holds: str) -> None:
    """Add FILE and --format."""
    parser.add_argument("file", metavar="FILE", help=f"{holds}; it may end in .gz or .xz")
    parser.add_argument(
        "--format", type=str.lower, choices=READERS, help="the file's (default: by its suffix)"
    )


def add_output(parser: argparse.ArgumentParser, json: str | None = None) -> None:
    """Add -o, and --json with this help."""
    if json:
        parser.add_argument("--json", action="store_true", help=json)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write here, not to stdout"
    )


def check_output(output: Path | None, inputs: Iterable[Any] = ()) -> None:
    """Refuse before the work is done, and never write over what was read."""
    if output and not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")
    for path in filter(None, inputs):
        if output and output.is_file() and Path(path).exists() and output.samefile(path):
            raise ValueError(f"cannot write {output}: it is one of the inputs")


def emit(text: str, output: Path | None) -> None:
    if output:
        write_text(output, text)
    else:
        sys.stdout.write(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a positive number")
    return float(text)


def count(text: str) -> int:
    """A positive whole number, which may be written like 1e5."""
    number = float(text)
    if not (number.is_integer() and 0 < number < 2**31):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 1 to 2^31 - 1")
    return int(number)


def add_seed(parser: argparse.ArgumentParser) -> None:
    """Add --seed, which is parsed to `options.key`."""

    def seed(text: str) -> jax.Array:
        if not 0 <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(f"{text} is not from 0 to 2^32 - 1")
        return jax.random.key(int(text))

    parser.add_argument(
        "--seed",
        dest="key",
        type=seed,
        default="0",
        metavar="N",
        help="the random seed (default: 0)",
    )
