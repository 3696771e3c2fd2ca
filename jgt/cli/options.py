"""What the subcommands share: kinds of option, and the way to speak."""

import argparse
import sys
from pathlib import Path

import jax


def say(message: str) -> None:
    print(f"jgt: {message}", file=sys.stderr)


def check_folder(output: Path) -> None:
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: there is no folder {output.parent}")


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
