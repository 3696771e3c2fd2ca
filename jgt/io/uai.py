"""UAI models: dense tables, in which the last variable of a scope changes fastest."""

import numpy as np

from jgt.graph.hypergraph import Hypergraph, starts_of, table_sizes
from jgt.io.potentials import checked_model, written_factors
from jgt.io.text import FilePath, line, lines
from jgt.io.words import Words, runs
from jgt.models.factor_graph import FactorGraph
from jgt.models.model import Model


def read_model(path: FilePath) -> FactorGraph:
    words = Words(path)
    if (kind := words.next("MARKOV or BAYES")).upper() not in ("MARKOV", "BAYES"):
        hint = "; if it is not a UAI file, name its format" * kind.isdecimal()
        words.fail(f"expected MARKOV or BAYES, but found {kind[:40]!r}{hint}")
    if not (count := words.integer("the number of variables")):
        words.fail("the model has no variables")
    sizes = words.integers(count, "a variable's number of states", least=1)

    firsts = []
    for _ in range(words.integer("the number of factors")):
        firsts.append(words.skip(words.integer("a factor's number of variables"), "a variable"))
    scopes = np.array(firsts, int)
    arities = words.numbers[scopes - 1].astype(int)
    variables = words.integers_at(runs(scopes, arities), "a factor's variable", count)

    # The scopes say where every table must be, so nothing is allocated before they are all there.
    entries = table_sizes(sizes[variables], starts_of(arities))
    tables = words.position + starts_of(1 + np.minimum(entries, len(words.words)))
    found = words.numbers[tables[:-1][tables[:-1] < len(words.words)]]
    for factor in np.flatnonzero(found != entries[: len(found)])[:1]:
        words.fail(
            f"factor {factor} announces {words.words[tables[factor]][:40]} entries, "
            f"but its scope has {entries[factor]:.17g}",
            tables[factor],
        )
    words.skip(tables[-1] - words.position, "more table entries")
    logs = words.logs_at(runs(tables[:-1] + 1, entries.astype(int)))
    words.finish("the last table")
    return checked_model(words, Hypergraph(sizes, arities, variables), scopes, logs)


def model_text(model: Model) -> str:
    factors, entries = written_factors(model)
    arities, counts = np.diff(factors.starts).tolist(), np.diff(factors.offsets).tolist()
    scopes = np.insert(factors.variables, factors.starts[:-1], arities).tolist()
    rows = ["MARKOV", str(len(model.sizes)), line(*model.sizes.tolist()), str(len(factors))]
    rows += lines(scopes, (1 + arity for arity in arities))
    rows += map("\n{}\n{}".format, counts, lines(entries, counts))
    return "\n".join(rows) + "\n"
