"""The four term-scoring systems on ACTER, within and across domains; and expansion on a dated corpus."""

import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, publish

import pyterrier_specqpp as qpp
from pyterrier_specqpp.core.text import STOPWORDS

MODERN = [
    "health care",
    "terrorism",
    "immigration",
    "climate change",
    "unemployment",
    "nuclear weapons",
    "civil rights",
    "infrastructure",
    "internet",
    "native americans",
]
PAPER = {"TE": 0.615, "TE-QPP-Term": 0.65, "TE-QPP-QE": 0.665}


def candidates(folder: Path) -> pd.DataFrame:
    """The domain's terms, and as many other phrases of the same lengths from the same annotated documents."""
    annotated = qpp.terms.Corpus(doc for doc in qpp.read_documents(folder / "docs.jsonl") if doc["annotated"])
    lines = (folder / "terms.tsv").read_text("utf-8").splitlines()
    terms = {tuple(qpp.terms.tokenise(line.split("\t")[0])) for line in lines}
    words = [annotated.words[i] for i in annotated.tokens]

    def fits(phrase: tuple[str, ...]) -> bool:
        return (
            bool(phrase)
            and all(phrase)
            and not {phrase[0], phrase[-1]} & STOPWORDS
            and any(map(str.isalpha, phrase[0] + phrase[-1]))
        )

    by_length = defaultdict(list)
    for term in sorted(terms):
        if fits(term) and len(annotated.occurrences(term)):
            by_length[len(term)].append(term)
    rows, draw = [], random.Random(0)
    for n, own in sorted(by_length.items()):
        others = sorted(filter(fits, {tuple(words[i : i + n]) for i in range(len(words) - n + 1)} - terms))
        size = min(len(own), len(others))
        rows += [(" ".join(p), label) for label, pool in ((1, own), (0, others)) for p in draw.sample(pool, size)]
    return pd.DataFrame(rows, columns=["term", "label"])


def features(folder: Path) -> pd.DataFrame:
    corpus = qpp.terms.Corpus(qpp.read_documents(folder / "docs.jsonl"))
    return (qpp.terms.TermFeatures(corpus) >> qpp.terms.EmbeddingFeatures(corpus))(candidates(folder))


def row(label: str, n: int, table: pd.DataFrame) -> dict:
    def cell(accuracy: float, p: float) -> str:
        return f"{100 * accuracy:.1f}" + ("" if np.isnan(p) else " (p < 0.001)" if p < 0.001 else f" (p = {p:.3f})")

    return {"test": label, "n": n, **{system: cell(accuracy, p) for system, accuracy, p in table.to_numpy()}}


def diachronic(file: Path) -> pd.DataFrame:
    docs = list(qpp.read_documents(file))
    corpus, years = qpp.terms.Corpus(docs), np.array([int(doc["year"]) for doc in docs])

    def period(phrase: str) -> str:
        used = years[corpus.documents(corpus.occurrences(phrase.split()))]
        return "{:.0f}-{:.0f}".format(*np.percentile(used, [10, 90])) if len(used) else "never"

    rows = []
    for term, expansion in qpp.terms.TermFeatures(corpus)(pd.DataFrame({"term": MODERN}))[
        ["term", "expansion"]
    ].to_numpy():
        reach = ", ".join(f"{word} ({period(word)})" for word in expansion.split())
        rows.append({"candidate": term, "its period": period(term), "expansion words and their periods": reach})
    return pd.DataFrame(rows)


def main() -> None:
    args = parser(__doc__).parse_args()
    domains = {folder.name: features(folder) for folder in sorted((args.data / "terms" / "acter").iterdir())}
    rows = [row(f"{name}, within", len(own), qpp.terms.compare(own)) for name, own in domains.items()]
    for name, own in domains.items():
        others = pd.concat([other for key, other in domains.items() if key != name]).drop_duplicates("term", keep=False)
        rows.append(
            row(
                f"{name}, from the other two",
                len(own),
                qpp.terms.compare(others[~others["term"].isin(own["term"])], own),
            )
        )
    rows.append(
        {"test": "the paper's Hebrew corpus", "n": 200, **{name: f"{100 * a:.1f}" for name, a in PAPER.items()}}
    )
    publish("terms", pd.DataFrame(rows), args.write)

    numbers = {column: number for number, column in qpp.terms.MEASURES.items()}
    chosen = [
        {"fitted on": "the paper", "TE-QPP-Term drops": "17, 19, 22, 23, 24, 25", "TE-QPP-QE drops": "20, 21, 22, 26"}
    ]
    for name, own in domains.items():
        term, expanded, embedded = (qpp.terms.TermClassifier(system).fit(own) for system in qpp.terms.SYSTEMS[1:])
        dropped = {
            f"{c.system} drops": ", ".join(str(numbers[d.removesuffix("_qe")]) for d in c.dropped_)
            for c in (term, expanded)
        }
        chosen.append({"fitted on": name, **dropped, "the fourth's classifier": embedded.classifier_})
    publish("terms-ablation", pd.DataFrame(chosen), args.write)
    publish("terms-diachronic", diachronic(args.data / "terms" / "sotu.jsonl"), args.write)


if __name__ == "__main__":
    main()
