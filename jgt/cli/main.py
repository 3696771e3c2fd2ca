"""The entry point: it parses arguments, and turns errors into one line and an exit code."""

import argparse
import contextlib
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

_COMMANDS = {
    "solve": "solve a model in a file",
    "equilibrium": "find an equilibrium of a game in a file",
    "label": "fill in the blank labels of a CSV file",
    "compare": "compare the solvers on hard grids",
}


def console() -> int:
    """`main` for a process of its own, which keeps compiled programs for the next one."""
    with contextlib.suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jgt", "programs")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    # Importing, reading and planning make many objects that live on. The collector would visit
    # them all again and again, and once more at the exit.
    gc.set_threshold(1_000_000)
    code = main()
    gc.freeze()
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand. The exit code is 0 with an answer, 1 without, and 2 for bad usage."""
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="jgt", description="Inference as a game, in JAX.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        command = commands.add_parser(name, help=purpose)
        # Only the command in use is imported, since that imports JAX.
        if name in arguments[:1]:
            importlib.import_module(f"jgt.cli.{name}").add_options(command)
    return _run(parser.parse_args(arguments))


def _run(options: argparse.Namespace) -> int:
    import jax

    from jgt.cli.options import say

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            options.run(options)
        except (ValueError, MemoryError, jax.errors.JaxRuntimeError) as error:
            say(f"error: {str(error) or 'out of memory'}")
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error
            say(f"error: {cause}")
        except KeyboardInterrupt:
            return 130
        else:
            return 0
    return 1
