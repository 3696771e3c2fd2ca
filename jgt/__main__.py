"""`python -m jgt` is the `jgt` command."""

import sys

from jgt.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
