"""`python -m jgt` is the `jgt` command."""

import sys

from jgt.cli.main import console

if __name__ == "__main__":
    sys.exit(console())
