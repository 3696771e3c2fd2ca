"""The `jgt` command, one subcommand a file."""
