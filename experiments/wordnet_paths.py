"""Paths from WordNet's noun hierarchy, as a test of specificity that no model here was developed on."""

from pathlib import Path

import pandas as pd
from common import gold_paths, labels_of, parser, publish

import pyterrier_specqpp as qpp


def read_nouns(file: Path) -> tuple[list[tuple[str, str]], dict[str, str]]:
    """The (hypernym, hyponym) edges of WordNet's data.noun, and each synset's first word."""
    edges, words = [], {}
    for line in file.read_text().splitlines():
        if not line.startswith(" "):
            fields = line.partition("|")[0].split()
            words[fields[0]] = fields[4].lower()
            edges += [(fields[0], fields[i + 1]) for i, field in enumerate(fields) if field == "~"]
    return edges, words


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--vectors", required=True)
    arguments.add_argument("--wordnet", type=Path, required=True, help="WordNet 3.0's data.noun")
    args = arguments.parse_args()
    vectors, (edges, words) = qpp.WordVectors.load(args.vectors), read_nouns(args.wordnet)
    root = next(synset for synset, word in words.items() if word == "entity")
    paths = [[words[synset] for synset in path] for path in qpp.category_paths(edges, root, n=1000)]
    print(*(" > ".join(path) for path in paths[::250]), sep="\n")
    labels = labels_of(paths)
    scores = dict(vectors.specificity(labels, ["WDC", "DC", "CC", "IEF", "EWAc"]).items())
    for name, training in gold_paths(args.data).items():
        scores[f"default model, fitted on {name}"] = qpp.LearnedSpecificity(vectors).fit(training).specificity(labels)
    taus = {name: qpp.path_taus(paths, values).mean() for name, values in scores.items()}
    publish("wordnet", pd.DataFrame(taus.items(), columns=["score", "tau"]), args.write)


if __name__ == "__main__":
    main()
