"""`jgt label`: fill in the blank labels of a table."""

import argparse
from typing import Any

import numpy as np

from jgt.cli.options import add_output, check_output, count, emit, say
from jgt.io.spreadsheets import Sheet, csv_text, key_of
from jgt.labeling.neighbours import METRICS, knn_graph
from jgt.labeling.transduction import METHODS, transduce

_ADDED = "predicted", "confidence", "unreached"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.description = "Print every row with a label, a confidence and an unreached mark."
    parser.add_argument("file", metavar="FILE", help="a table whose other columns are numbers")
    parser.add_argument(
        "--label-column", required=True, metavar="NAME", help="its blank cells are unlabelled"
    )
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="NAME", help="a column that is no feature"
    )
    parser.add_argument(
        "--neighbours", type=count, default=10, metavar="K", help="of each row (default: 10)"
    )
    parser.add_argument("--metric", choices=METRICS, default="euclidean")
    parser.add_argument("--method", type=str.lower, choices=METHODS, help="(default: logit)")
    parser.add_argument(
        "--raw", action="store_true", help="do not scale each column to the same range"
    )
    add_output(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    check_output(options.output, [options.file])
    sheet = Sheet(options.file, options.label_column)
    column, rows = sheet.place(options.label_column), list(sheet.rows.values())
    given = [row[column].strip() for row in rows]
    # Spellings that differ only in case are one class, under the first.
    spellings = {key_of(label): label for label in reversed(given) if label}
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    if len(numbers) < 2:
        raise ValueError(f"{options.label_column} has {len(numbers)} label, and needs at least 2")
    features, mark = _features(sheet, {column, *map(sheet.place, options.ignore)}, options)
    graph = knn_graph(features, options.neighbours, metric=options.metric)
    found = transduce(graph, [numbers.get(key_of(x), -1) for x in given], options.method)

    names = [*(spellings[key] for key in numbers), ""]
    confidences = np.max(found.probabilities, axis=1).tolist()
    added = [name + "_jgt" * (name in sheet.header) for name in _ADDED]
    lines = [sheet.header + added]
    for row, label, confidence in zip(rows, found.labels.tolist(), confidences, strict=True):
        sure = f"{confidence:.4f}".replace(".", mark) if label >= 0 else ""
        lines.append([*row, names[label], sure, "no" if label >= 0 else "yes"])
    emit(csv_text(lines, sheet.separator), options.output)
    blank, lost = given.count(""), int(found.unreached.sum())
    say(
        f"labelled {blank - lost} of {blank} blank rows" + f"; no label reaches {lost}" * bool(lost)
    )


def _features(sheet: Sheet, left_out: set[int], options: Any) -> tuple[np.ndarray, str]:
    places = [i for i in range(len(sheet.header)) if i not in left_out]
    features, mark = sheet.numbers(places)
    sums = features[:-1].sum(axis=0)
    if len(features) > 4 and sums.any() and np.allclose(features[-1], sums, rtol=1e-4, atol=0):
        sheet.fail(max(sheet.rows), "this row is the total of those above it; remove it")
    counting = (np.diff(features, axis=0) == 1).all(axis=0)
    if not counting.all():
        for place in np.array(places)[counting]:
            say(f"leaving out column {sheet.header[place]!r}, which only numbers the rows")
        features = features[:, ~counting]
    if not places:
        raise ValueError("no column is left to be a feature")
    if not options.raw and options.metric == "euclidean":
        features = features / np.where(np.ptp(features, axis=0) > 0, np.ptp(features, axis=0), 1)
    return features, mark
