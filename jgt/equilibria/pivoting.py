"""An exact equilibrium of a polymatrix game, by Lemke's complementary pivoting.

Every player gets a bonus z for one action, so large that this is dominant. As z falls to 0 the
equilibrium moves along straight lines, which ends at one of the game itself (Govindan and
Wilson, 2004). Each action has a probability x and a slack w, what it loses against the best; one
of the two is zero.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jgt.games.arithmetic import first_of

Array = jax.Array

# In units of the payoffs' range: an entry that counts as zero, and the noise that breaks ties.
_ZERO, _NOISE = 1e-11, 1e-9


class _Tableau(NamedTuple):
    """basic[r] = sum over c of entries[c, r] nonbasic[c] + entries[-1, r].

    The x of action j is variable j, its w is N + j, and z is 2 N.
    """

    entries: Array
    basic: Array
    nonbasic: Array


def pivot_to_equilibrium(
    matrix: Array, constant: Array, start: Array, noise: Array, pivots: Array
) -> Array:
    """(n, k) strategies for the payoffs `matrix @ p + constant`, or those of least z on the way.

    Args:
        start: (n,), the actions that get the bonus.
        noise: (2, n, k) uniform numbers.
    """
    (n, k), size = constant.shape, constant.size
    actions = jnp.arange(size, dtype=jnp.int32)
    lead = jnp.repeat(k * jnp.arange(n, dtype=jnp.int32) + start, k)
    leads = lead == actions
    earned = matrix @ leads + (constant + _NOISE * noise[0]).ravel()
    effects = (matrix - matrix[:, lead]).T
    slacks = effects[:, lead] - effects + (actions[:, None] == lead)
    shares = -1.0 * ((lead[:, None] == actions) & ~leads[:, None])
    bonus = jnp.where(leads, 0, 1 + noise[1].ravel())
    values = jnp.where(leads, 1, earned[lead] - earned)
    entries = jnp.vstack([jnp.where(leads, shares, slacks), bonus, values])
    nonbasic = jnp.append(actions + size * leads, jnp.int32(2 * size))
    tableau = _Tableau(entries, actions + size * ~leads, nonbasic)

    def step(carry: Any) -> Any:
        tableau, left, count, best = carry
        column = first_of(tableau.nonbasic == (left + size) % (2 * size))
        rates, values = tableau.entries[column], tableau.entries[-1]
        ratios = jnp.where(rates < -_ZERO, values / -rates, jnp.inf)
        tableau, left = _pivot(tableau, column, first_of(ratios == ratios.min()))
        z = jnp.where(left == 2 * size, 0, tableau.entries[-1, first_row])
        now = z, tableau.entries[-1], tableau.basic
        return (
            tableau,
            left,
            count + 1,
            jax.tree.map(lambda a, b: jnp.where(z < best[0], a, b), now, best),
        )

    ratios = jnp.where(leads, 0, values / jnp.where(leads, 1, bonus))
    first_row, solved = first_of(ratios == ratios.min()), ratios.min() >= 0
    best = jnp.where(solved, 0.0, jnp.inf), values, tableau.basic
    carry = *_pivot(tableau, jnp.int32(size), first_row), jnp.int32(0), best
    *_, (_, values, basic) = jax.lax.while_loop(
        lambda c: (c[3][0] > 0) & (c[2] < pivots), step, carry
    )
    return jnp.zeros(size).at[basic].set(jnp.maximum(values, 0), mode="drop").reshape(n, k)


def _pivot(tableau: _Tableau, column: Array, row: Array) -> tuple[_Tableau, Array]:
    """Exchange a nonbasic variable for a basic one; also give the one that left the basis."""
    entries, basic, nonbasic = tableau
    is_row, is_column = jnp.arange(len(basic)) == row, jnp.arange(len(entries)) == column
    # With the 1 in each, one outer product also gives the pivot's own row and column.
    across, down = (entries[:, row] - is_column) / entries[column, row], entries[column] + is_row
    names = (
        jnp.where(is_row, nonbasic[column], basic),
        jnp.where(is_column[:-1], basic[row], nonbasic),
    )
    return _Tableau(entries - across[:, None] * down, *names), basic[row]
