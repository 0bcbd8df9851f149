"""The 16 terminology extraction measures of Liebeskind and Dagan's Table 1. docs/terms.md has the formulas."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, expm1, log, log2, prod

import numpy as np

from ..core.arrays import Array, largest
from .corpus import Corpus
from .reference import Reference

Phrase = tuple[str, ...]

NAMES = (
    "tf",
    "df",
    "residual_idf",
    "average_tf",
    "term_variance",
    "tf_dcf",
    "c_value",
    "glossex",
    "relative_frequency",
    "length",
    "tf_idf",
    "term_contribution",
    "term_variance_quality",
    "weirdness",
    "nc_value",
    "term_extractor",
)


def _own_measures(
    corpus: Corpus, references: Sequence[Reference], phrase: Phrase, positions: Array
) -> dict[str, float]:
    """The measures of an occurring phrase that do not depend on the other candidates."""
    x = np.unique(corpus.documents(positions), return_counts=True)[1]
    n, f, df, squares = len(phrase), len(positions), len(x), float(x @ x)
    docs, tokens = corpus.n_docs, corpus.n_tokens
    cf = [int(corpus.cf[corpus.ids[word]]) for word in phrase]
    counts, size = [reference.count(phrase) for reference in references], sum(r.size for r in references) + 1
    general = (sum(counts) + 1) / size
    lifts = [
        log2(c / tokens * size / (sum(r.count([w]) for r in references) + 1)) for w, c in zip(phrase, cf, strict=True)
    ]
    cohesion = n * f * log(f) / sum(cf)
    consensus = float(x / f @ np.log2(f / x))
    return {
        "tf": f,
        "df": df,
        "residual_idf": log2(docs / df) + log2(-expm1(-f / docs)),
        "average_tf": f / df,
        "term_variance": squares - f**2 / docs,
        "tf_dcf": f / prod(1 + log2(1 + count) for count in counts),
        "glossex": (sum(lifts) / n + cohesion * (0.1 if n == 1 else 1)) / 2,
        "relative_frequency": f / tokens,
        "tf_idf": (1 + log2(f)) * log2(1 + docs / df),
        "term_contribution": log2(docs / df) ** 2 * (f**2 - squares),
        "term_variance_quality": squares - f**2 / df,
        "weirdness": f / tokens / general,
        "term_extractor": (f / tokens / max(f / tokens, general) + consensus + cohesion / log(2)) / 3,
    }


def _c_values(phrases: Sequence[Phrase], f: list[int]) -> Array:
    longer: dict[Phrase, list[int]] = defaultdict(list)
    for phrase, count in zip(phrases, f, strict=True):
        parts = {phrase[i:j] for i in range(len(phrase)) for j in range(i + 1, len(phrase) + 1)}
        for part in parts - {phrase}:
            longer[part].append(count)
    nested = [sum(longer[phrase]) / max(len(longer[phrase]), 1) for phrase in phrases]
    return np.array(
        [(1 + log2(len(p))) * (own - mean) if own else 0 for p, own, mean in zip(phrases, f, nested, strict=True)]
    )


def _nc_values(corpus: Corpus, phrases: Sequence[Phrase], positions: list[Array], c_values: Array) -> Array:
    contexts = [corpus.context(found, len(phrase)) for phrase, found in zip(phrases, positions, strict=True)]
    top = largest(c_values, ceil(len(phrases) / 10))
    shares = np.bincount(np.concatenate([np.unique(contexts[i]) for i in top]), minlength=len(corpus.cf)) / len(top)
    return 0.8 * c_values + 0.2 * np.array([shares[context].sum() for context in contexts])


def extraction_measures(corpus: Corpus, references: Sequence[Reference], phrases: Sequence[Phrase]) -> Array:
    """A row per distinct phrase and a column per name. All but the length are 0 for one that never occurs."""
    positions = list(map(corpus.occurrences, phrases))
    c_values = _c_values(phrases, list(map(len, positions)))
    nc_values = _nc_values(corpus, phrases, positions, c_values)
    rows = []
    for phrase, found, c_value, nc_value in zip(phrases, positions, c_values, nc_values, strict=True):
        own = _own_measures(corpus, references, phrase, found) if len(found) else {}
        own |= {"length": len(phrase), "c_value": c_value, "nc_value": nc_value}
        rows.append([own.get(name, 0.0) for name in NAMES])
    return np.array(rows, float)
