"""The names that a file or another library gave to a model's variables and states."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np


class Names:
    """`variables[i]` names variable i, and `states[i][s]` its state s. `states` may be empty."""

    def __init__(self, variables: Iterable[Hashable], states: Iterable[Sequence[str]] = ()) -> None:
        self.variables, self.states = tuple(variables), tuple(map(tuple, states))
        self.numbers = {name: number for number, name in enumerate(self.variables)}
        if len(self.numbers) < len(self.variables):
            raise ValueError("two variables have the same name")
        self.has_integers = any(isinstance(name, int | np.integer) for name in self.variables)
        self._hash = hash((self.variables, self.states))

    def __eq__(self, other: object) -> bool:
        mine = self.variables, self.states
        return isinstance(other, Names) and mine == (other.variables, other.states)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # The hash of a string differs from one process to the next.
        return Names, (self.variables, self.states)

    def __repr__(self) -> str:
        return f"Names({len(self.variables)} variables)"
