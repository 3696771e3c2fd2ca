"""Pictures of results. Each function takes matplotlib axes, or makes them, and returns them."""

import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from jgt.engine.solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Paul Tol's palettes, which stay apart under colour blindness. Markers tell the rest.
_STYLES = {
    "exact": ("#000000", "*"),
    "bl": ("#888888", "_"),
    "mf": ("#999933", "v"),
    "bp": ("#332288", "s"),
    "trw": ("#44AA99", "D"),
    "gs": ("#EE7733", "o"),
    "nr": ("#663333", "X"),
    "mw_er": ("#CC6677", "<"),
    "mw_er_cf": ("#882255", ">"),
    "mw_sr": ("#88CCEE", "P"),
    "mw_sr_cf": ("#0077BB", "p"),
    "fp_ce": ("#117733", "^"),
    "fp_msne": ("#DDCC77", "h"),
    "tempering": ("#CC3311", "o"),
    "boundary_mps": ("#AA4499", "d"),
    "mini_buckets": ("#009988", "8"),
    "coalitions": ("#555555", "H"),
    "logit": ("#CC3311", "o"),
    "gtg": ("#117733", "^"),
    "gfhf": ("#888888", "v"),
    "lgc": ("#332288", "s"),
    "laprls": ("#999933", "P"),
    "sgt": ("#88CCEE", "D"),
    "poisson": ("#AA4499", "X"),
}
_Z = 1.96


def style(label: str) -> dict[str, Any]:
    """A solver's colour and marker, as keywords for matplotlib. "bp (damped)" has those of bp."""
    name = (label.replace("#", " ").split() or [""])[0]
    spare = list(_STYLES.values())[2:]
    colour, marker = _STYLES.get(name, spare[zlib.crc32(name.encode()) % len(spare)])
    return {"color": colour, "marker": marker}


def marginal_images(images: Mapping[str, Any], shape: tuple[int, int], axes: Any = None) -> Any:
    """A row of titled pictures, one axes each, of variables on a grid of this shape.

    An image is a solution, (n, k) marginals, or one number in [0, 1] a variable. Its brightness is
    the mean state, so for spins white is +1 and grey is uncertain.
    """
    if not images:
        raise ValueError("there are no images to draw")
    if axes is None:
        axes = _subplots(len(images), figsize=(1.6 * len(images), 1.9), squeeze=False)[0]
    if np.size(axes) != len(images):
        raise ValueError(f"there are {len(images)} images, but {np.size(axes)} axes")
    for panel, (title, image) in zip(np.ravel(axes), images.items(), strict=True):
        values = np.asarray(getattr(image, "marginals", image), float)
        if values.shape != tuple(shape) and values.ndim == 2 and len(values) == np.prod(shape):
            values = values @ np.linspace(0, 1, values.shape[1])
        if values.size != np.prod(shape):
            raise ValueError(f"{title} has shape {values.shape}, which does not fill {shape}")
        panel.imshow(values.reshape(shape), cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        panel.set(xticks=[], yticks=[])
        panel.set_title(_plain(title), fontsize="medium")
    return axes


def error_against(
    values: Any, errors: Mapping[str, Any], name: str = "", ax: "Axes | None" = None
) -> "Axes":
    """Each solver's mean error, with its 95% interval, against the `values` of a parameter.

    A solver's errors have a row of samples for each value. NaN, a failed run, is left out.
    """
    ax = _subplots() if ax is None else ax
    for label, rows in errors.items():
        if len(rows) != len(values):
            raise ValueError(f"{label} has {len(rows)} rows of errors for {len(values)} values")
        means, widths = np.transpose(list(map(_interval, rows)))
        ax.errorbar(values, means, widths, capsize=2, **_line(label, errors))
    return _finished(ax, name, "mean marginal error")


def convergence(
    solutions: Mapping[str, Solution], truth: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """The error from (n, k) true marginals along runs made with `record`; else their residual.

    A sampler has no residual, so it shows how far its marginals moved since the last record.
    """
    ax = _subplots() if ax is None else ax
    for label, solution in solutions.items():
        if (history := solution.history) is None or history.steps.ndim != 1:
            raise ValueError(f"{label} needs the history of one run: solve it with record=")
        marginals, heights = np.asarray(history.marginals), np.asarray(history.residual)
        if truth is not None:
            gaps = marginals - np.asarray(getattr(truth, "marginals", truth))
            heights = np.abs(gaps).sum(axis=2).mean(axis=1) / 2
        elif np.isinf(heights).all():
            heights = np.abs(np.diff(marginals, axis=0, prepend=np.nan)).max(axis=(1, 2))
        ax.plot(history.steps, heights, markevery=0.2, **_line(label, solutions))
    ax.set(xscale="log")
    ax.set_yscale("log", nonpositive="mask")
    return _finished(ax, "steps", "residual" if truth is None else "mean marginal error")


def error_against_time(runs: Mapping[str, tuple[Any, Any]], ax: "Axes | None" = None) -> "Axes":
    """Each solver's (seconds, errors) on log axes. An error may be a row of samples."""
    ax = _subplots() if ax is None else ax
    for label, (seconds, errors) in runs.items():
        rows = errors if np.ndim(seconds) else [errors]
        means, widths = np.transpose(list(map(_interval, rows)))
        ax.errorbar(np.atleast_1d(seconds), means, widths, capsize=2, **_line(label, runs))
    ax.set(xscale="log", yscale="log")
    return _finished(ax, "seconds", "mean marginal error")


def _interval(samples: Any) -> tuple[float, float]:
    kept = np.ravel(samples)[~np.isnan(np.ravel(samples))]
    if len(kept) < 2:
        return (kept[0] if len(kept) else np.nan), 0.0
    return kept.mean(), _Z * kept.std(ddof=1) / np.sqrt(len(kept))


def _line(label: str, labels: Mapping[str, Any]) -> dict[str, Any]:
    """Lines that share a colour differ in their dashes, and the later ones have hollow markers."""
    own = style(label)
    kin = [other for other in labels if style(other)["color"] == own["color"]]
    dashes = ("-", "--", ":", "-.")[kin.index(label) % 4]
    own |= {"fillstyle": "none" if kin.index(label) else "full"}
    return own | {"label": _plain(label), "linestyle": dashes, "markersize": 5, "linewidth": 1.3}


def _plain(text: str) -> str:
    """matplotlib would read what lies between dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def _finished(ax: "Axes", across: str, up: str) -> "Axes":
    ax.set(xlabel=_plain(across), ylabel=up)
    ax.grid(alpha=0.25)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax


def _subplots(columns: int = 1, **options: Any) -> Any:
    # Imported here, since it takes longer than all the rest of jgt.
    import matplotlib.pyplot as plt

    return plt.subplots(1, columns, layout="constrained", **options)[1]
