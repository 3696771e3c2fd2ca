"""libDAI's .fg: sparse tables, in which the first variable of a scope changes fastest."""

import numpy as np

from jgt.graph.hypergraph import Hypergraph, starts_of, table_sizes
from jgt.io.potentials import checked_model, written_factors
from jgt.io.text import FilePath, lines
from jgt.io.words import Words, runs
from jgt.models.factor_graph import FactorGraph
from jgt.models.model import Model
from jgt.models.names import Names


def read_model(path: FilePath) -> FactorGraph:
    """Variables are numbered by rising label. Labels with gaps become their names."""
    words, blocks = Words(path), []
    for _ in range(words.integer("the number of factors")):
        arity = words.integer("a factor's number of variables")
        scope = words.skip(2 * arity, "a factor's variables and their sizes")
        listed = words.integer("a factor's number of entries")
        blocks.append((arity, scope, listed, words.skip(2 * listed, "more table entries")))
    words.finish("the last factor")
    arities, scopes, counts, tables = np.array(blocks, int).reshape(-1, 4).T
    if not arities.any():
        words.fail("the model has no variables")

    places = runs(scopes, arities)
    labels = words.integers_at(places, "a variable's label", 2**53)
    labels, first, variables = np.unique(labels, return_index=True, return_inverse=True)
    places += np.repeat(arities, arities)
    shapes = words.integers_at(places, "a variable's number of states", least=1)
    sizes = shapes[first]
    for bad in np.flatnonzero(shapes != sizes[variables])[:1]:
        label, size = labels[variables[bad]], sizes[variables[bad]]
        words.fail(
            f"variable {label} has {shapes[bad]} states here, but {size} before", places[bad]
        )
    entries = table_sizes(shapes, starts_of(arities))
    words.afford(entries.sum(), "the tables", scopes[entries.argmax()])

    factors, places = Hypergraph(sizes, arities, variables), runs(tables, counts, step=2)
    owners = np.repeat(np.arange(len(factors)), counts)
    index = words.integers_at(places, "an entry's index", entries.astype(int)[owners])
    index = _in_c_order(factors, owners, index)
    for bad in np.flatnonzero(np.bincount(index)[index] > 1)[-1:]:
        words.fail(
            f"factor {owners[bad]} lists entry {words.words[places[bad]]} twice", places[bad]
        )
    logs = np.full(factors.offsets[-1], -np.inf)
    logs[index] = words.logs_at(places + 1)
    names = Names(labels.tolist()) if labels[-1] >= len(labels) else None
    return checked_model(words, factors, scopes, logs, names)


def _in_c_order(factors: Hypergraph, owners: np.ndarray, index: np.ndarray) -> np.ndarray:
    """The places among all the tables of entries that have this index in their own, in the file."""
    arities, shapes = np.diff(factors.starts), factors.sizes[factors.variables]
    places = np.zeros_like(index)
    for axis in range(arities.max(initial=0)):
        size = np.where(axis < arities, shapes.take(factors.starts[:-1] + axis, mode="clip"), 1)
        if (size > 1).any():
            index, state = np.divmod(index, size[owners])
            places = places * size[owners] + state
    return np.asarray(places + factors.offsets[owners])


def model_text(model: Model) -> str:
    """There is no list of variables, so one that is in no factor gets a factor of ones."""
    (factors, words), labels = written_factors(model), np.array(_labels(model), object)
    owners = np.repeat(np.arange(len(factors)), np.diff(factors.offsets))
    index = np.arange(len(owners)) - factors.offsets[owners]
    entries = np.array(words, object)[_in_c_order(factors, owners, index)]
    listed = (entries != "0") & (entries != "0.0")
    arities = np.diff(factors.starts).tolist()
    counts = np.bincount(owners[listed], minlength=len(factors)).tolist()
    scopes, shapes = (lines(x[factors.variables].tolist(), arities) for x in (labels, model.sizes))
    tables = lines(map("{} {}\n".format, index[listed].tolist(), entries[listed]), counts, "")
    block = "{}\n{}\n{}\n{}\n{}".format
    blocks = list(map(block, arities, scopes, shapes, counts, tables))
    for unused in np.setdiff1d(np.arange(len(labels)), factors.variables):
        k = model.sizes[unused]
        blocks.append(block(1, labels[unused], k, k, "".join(map("{} 1\n".format, range(k)))))
    return "\n".join([f"{len(blocks)}\n", *blocks])


def _labels(model: Model) -> list[object]:
    """The names of the variables, if reading them back gives the same order; else numbers."""
    names = np.array(model.names.variables if model.names else [], object)
    usable = all(isinstance(name, int | np.integer) for name in names)
    rising = usable and len(names) and (np.diff(names, prepend=-1) > 0).all()
    return list(names if rising else range(len(model.sizes)))
