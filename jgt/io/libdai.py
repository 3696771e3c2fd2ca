"""libDAI's .fg: sparse tables, in which the first variable of a scope changes fastest."""

import numpy as np

from jgt.graph.hypergraph import Hypergraph, starts_of, table_sizes
from jgt.io.potentials import checked_model, written_factors
from jgt.io.text import FilePath
from jgt.io.uai import line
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
    rest = words.integers_at(places, "an entry's index", entries.astype(int)[owners])
    index = np.zeros_like(rest)
    for place in range(arities.max()):
        size = np.where(place < arities, shapes.take(factors.starts[:-1] + place, mode="clip"), 1)
        if (size > 1).any():
            rest, state = np.divmod(rest, size[owners])
            index = index * size[owners] + state
    index += factors.offsets[owners]
    for bad in np.flatnonzero(np.bincount(index)[index] > 1)[-1:]:
        words.fail(
            f"factor {owners[bad]} lists entry {words.words[places[bad]]} twice", places[bad]
        )
    logs = np.full(factors.offsets[-1], -np.inf)
    logs[index] = words.logs_at(places + 1)
    names = Names(labels.tolist()) if labels[-1] >= len(labels) else None
    return checked_model(words, factors, scopes, logs, names)


def model_text(model: Model) -> str:
    """There is no list of variables, so one that is in no factor gets a factor of ones."""
    factors, sizes = list(written_factors(model)), model.sizes.tolist()
    unused = set(range(len(sizes))).difference(*(scope for scope, _ in factors))
    factors += [([v], np.full(sizes[v], "1", object)) for v in sorted(unused)]
    labels, blocks = _labels(model), [str(len(factors))]
    for scope, table in factors:
        shape = [sizes[v] for v in scope]
        entries = enumerate(table.reshape([k for k in shape if k > 1]).ravel(order="F"))
        listed = [f"{index} {word}" for index, word in entries if float(word)]
        header = len(scope), line(*(labels[v] for v in scope)), line(*shape), len(listed)
        blocks.append("\n".join([*map(str, header), *listed]))
    return "\n\n".join(blocks) + "\n"


def _labels(model: Model) -> list[object]:
    """The names of the variables, if reading them back gives the same order; else numbers."""
    names = np.array(model.names.variables if model.names else [], object)
    usable = all(isinstance(name, int | np.integer) for name in names)
    rising = usable and len(names) and (np.diff(names, prepend=-1) > 0).all()
    return list(names if rising else range(len(model.sizes)))
