"""The entry point: it parses arguments, and turns errors into one line and an exit code."""

import argparse
import warnings
from collections.abc import Sequence

import jax

from jgt.cli import compare, equilibrium, label, solve
from jgt.cli.options import say


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand. The exit code is 0 with an answer, 1 without, and 2 for bad usage."""
    parser = argparse.ArgumentParser(prog="jgt", description="Inference as a game, in JAX.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    solve.add_command(commands)
    equilibrium.add_command(commands)
    label.add_command(commands)
    compare.add_command(commands)
    options = parser.parse_args(arguments)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            options.run(options)
        except (ValueError, MemoryError, jax.errors.JaxRuntimeError) as error:
            say(f"error: {str(error) or 'out of memory'}")
        except OSError as error:
            say(
                f"error: {error.filename}: {error.strerror}"
                if error.filename
                else f"error: {error}"
            )
        except KeyboardInterrupt:
            return 130
        else:
            return 0
    return 1
