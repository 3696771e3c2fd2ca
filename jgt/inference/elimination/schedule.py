"""When each product runs, and where its result lies meanwhile."""

import math

import numpy as np

# Below this many entries, keeping every table is faster than computing some twice.
_KEEP_ALL = 2**21


def checkpoint(
    entries: np.ndarray, reader: np.ndarray, keep_all: bool
) -> tuple[np.ndarray, int, np.ndarray]:
    """Where each result lies, the room for all, and the schedule (p forwards, P + p backwards).

    `entries` is the size of each product's result, and `reader` the product that reads it. The
    products are cut into segments. A result that a later segment reads is kept. The others share
    scratch space, and are computed again just before their segment runs backwards.
    """
    count, total, before = len(entries), int(entries.sum()), np.cumsum(entries) - entries

    def arrange(segments: int) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        segment = before // -(-total // segments)
        kept = segment[reader] != segment
        scratch = np.cumsum(entries * ~kept) - entries * ~kept
        scratch -= scratch[np.searchsorted(segment, segment)]
        places = np.where(kept, np.cumsum(entries * kept) - entries, entries @ kept + scratch)
        return int((places + entries).max()), places, segment, kept

    most = 1 if keep_all or total <= _KEEP_ALL else 2 * math.isqrt(count)
    options = map(arrange, np.unique(np.geomspace(1, most, 32).astype(int)))
    room, places, segment, kept = min(options, key=lambda option: option[0])
    schedule = [np.arange(count)]
    for members in reversed(np.split(np.arange(count), np.flatnonzero(np.diff(segment)) + 1)):
        if members[-1] < count - 1:
            schedule.append(members[~kept[members]])
        schedule.append(count + members[::-1])
    return places, room, np.concatenate(schedule)


def rounds(
    schedule: np.ndarray, tiles: np.ndarray, tiling: np.ndarray, traced: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A plan's `order` and `bounds`, from each product's number of tiles and its tiling."""
    backwards, product = np.divmod(schedule, len(tiles))
    tilings, whole = tiling.max() + 1, traced & (backwards == 1)
    kinds = backwards * tilings + tiling[product] * ~whole
    counts = np.where(whole, 1, tiles[product])
    ends, stops = np.cumsum(counts), np.where(whole, product + 1, np.cumsum(tiles)[product])
    order = np.arange(ends[-1]) + np.repeat(stops - ends, counts)
    # A round lasts for as long as the kinds do not fall.
    round_of, loops = np.cumsum(np.diff(kinds, prepend=0) < 0), tilings + (1 if traced else tilings)
    wanted = np.arange(round_of[-1] + 1)[:, None] * loops + np.arange(loops + 1)
    bounds = np.pad(ends, (1, 0))[np.searchsorted(round_of * loops + kinds, wanted)]
    return order.astype(np.int32), bounds.astype(np.int32)
