"""Games that are never expanded to a table of all joint actions."""
