"""Attempts to make the thesis's metrics predict: other vocabularies, other spaces, and depth 2."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from common import (
    AGGREGATES,
    EPSILONS,
    collections,
    gold_paths,
    held_out_path_tau,
    labels_of,
    parser,
    publish,
    trec_topics,
)

import pyterrier_specqpp as qpp

GEOMETRY, RAW = qpp.METRICS[:-3], qpp.METRICS[-3:]  # from the neighbours; from the vector alone
VARIANTS = {
    "as loaded": {},
    "50,000 most frequent words": {"limit": 50_000},
    "lower case only": {"lowercase": True},
    "no inflections": {"inflections": False},
    "centred": {"centre": True},
    "all four": {"limit": 50_000, "lowercase": True, "inflections": False, "centre": True},
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--vectors", required=True)
    args = arguments.parse_args()
    loaded, six, sets = qpp.WordVectors.load(args.vectors), collections(args.data), trec_topics(args.data)
    for name, collection in six.items():
        run = qpp.Ranker(collection.index(), tokeniser="english")(collection.topics)
        sets[name] = collection.topics.join(qpp.effectiveness(run, collection.qrels), on="qid")

    def row(
        label: str, vectors_for: Callable[[str], qpp.WordVectors], depth: int = 1, metrics: tuple = GEOMETRY
    ) -> dict:
        grid = {"epsilon": EPSILONS if depth == 1 else EPSILONS[1:]}
        taus = {}
        for name, topics in sets.items():
            predictor = qpp.Specificity(vectors_for(name), metrics, agg=AGGREGATES, depth=depth)
            taus[name] = qpp.tune(predictor, grid, topics, truth=topics, folds="10x2", shuffles=0).score
        result = {"vectors": label, **{name: tau for name, tau in taus.items() if name not in six}}
        result |= {"the six": np.mean([taus[name] for name in six]), "mean of nine": np.mean(list(taus.values()))}
        differences = pd.Series(taus) - first.setdefault("taus", pd.Series(taus))
        result["standard error of the change"] = differences.sem() or np.nan
        for name, paths in gold_paths(args.data).items():
            tables = [vectors_for(name).specificity(labels_of(paths), metrics, e, depth) for e in grid["epsilon"]]
            result[f"{name} paths"] = held_out_path_tau(paths, [table[m] for table in tables for m in table])[0]
        return result

    first: dict[str, pd.Series] = {}
    rows = []
    for label, options in VARIANTS.items():
        vectors = loaded.adapt(**options)
        rows.append(row(label, lambda _, vectors=vectors: vectors))
    rows.append(row("depth 2", lambda _: loaded, 2))
    rows.append(row("trained on the collection", lambda name: six.get(name, qpp.load_collection()).vectors()))
    rows.append(row("as loaded: SE, SEA and VE alone", lambda _: loaded, metrics=RAW))
    publish("variants", pd.DataFrame(rows), args.write)


if __name__ == "__main__":
    main()
