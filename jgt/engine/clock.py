"""A budget of time, for runs outside jit."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from jgt.checks import check_interval, is_traced


class Clock:
    """It starts when it is made. `inputs` must be concrete, and the first must be no batch."""

    def __init__(self, seconds: float, inputs: list[Any] | None = None, record: Any = None) -> None:
        batch = getattr(inputs[0], "batch_shape", ()) if inputs else ()
        if batch or is_traced([seconds, inputs]):
            raise ValueError(
                "seconds needs one model or game, outside jit and vmap; give steps instead"
            )
        if record is not None:
            raise ValueError("record needs a known number of steps, so it cannot go with seconds")
        check_interval("seconds", seconds, "[0, inf)")
        self.seconds, self._end = float(seconds), time.monotonic() + float(seconds)

    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    @contextlib.contextmanager
    def bar(self, name: str) -> Iterator[Callable[[], Any]]:
        """A progress bar on a terminal, and the call that brings it up to date."""
        from tqdm import tqdm

        form = "{desc}: {bar} {n:.0f}/{total:.0f} s"
        with tqdm(
            desc=name, total=self.seconds, bar_format=form, leave=False, delay=1, disable=None
        ) as bar:
            yield lambda: bar.update(self.seconds - self.left() - bar.n)
