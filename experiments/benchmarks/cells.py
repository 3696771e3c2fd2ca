"""The cells of the benchmark's tables. Every missed target is marked."""

from collections.abc import Iterator

Rows = Iterator[list[str]]


def against(ours: float, theirs: float, target: float) -> str:
    """A time, how many times as fast as the peer that is, and whether that meets the target."""
    ratio = theirs / ours
    return f"{ours:.3g} ({ratio:.3g}x" + (")" if ratio >= target else f", **misses {target:g}x**)")


def under(value: float, limit: float) -> str:
    return f"{value:.3g}" + ("" if value <= limit else f" (**over {limit:g}**)")


def by_columns(names: list[str], columns: dict[str, list[str]]) -> Rows:
    yield [names[0], *columns]
    yield from map(list, zip(names[1:], *columns.values(), strict=True))
