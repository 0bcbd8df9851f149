"""Rankings for a query's terms: BM25 and query likelihood."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt

from ..core.arrays import Array, largest
from .analysis import Terms, write_query
from .java import java
from .reader import Reader

_K1, _B, _K3 = 1.2, 0.75, 8.0  # Terrier's defaults


def bm25_tf(reader: Reader, postings: Array) -> Array:
    """BM25's term-frequency factor for each posting."""
    docids, tf = postings
    relative_length = reader.lengths(docids) * (reader.n_docs / reader.n_tokens)
    return (_K1 + 1) * tf / (tf + _K1 * (1 - _B + _B * relative_length))


def _accumulate(reader: Reader, terms: list[str], scores: list[Array]) -> tuple[Array, Array]:
    """The documents that hold any of the terms, and the sum of their postings' scores."""
    docids = np.concatenate([reader.postings(term)[0] for term in terms])
    if len(docids) * 32 < reader.n_docs:  # sorting a few postings beats a pass over every document
        matched, at = np.unique(docids, return_inverse=True)
        return matched, np.bincount(at, np.concatenate(scores))
    holds = np.zeros(reader.n_docs, bool)
    holds[docids] = True
    matched = np.flatnonzero(holds)
    return matched, np.bincount(docids, np.concatenate(scores))[matched]


def bm25_top(reader: Reader, terms: list[str], weights: Array, df: Array, k: int) -> Array:
    """The docids that Terrier's BM25 ranks first, from cached postings: feedback queries are long and repeat terms."""
    weights = weights / weights.max()
    scale = np.log2((reader.n_docs - df + 0.5) / (df + 0.5)) * (_K3 + 1) * weights / (_K3 + weights)
    factors = reader.impacts.many(terms, lambda new: (bm25_tf(reader, reader.postings(term)) for term in new))
    docids, scores = _accumulate(reader, terms, [s * factor for s, factor in zip(scale, factors, strict=True)])
    return docids[largest(scores, k)]


def absent_likelihood(lengths: Array, p: Array, weights: Array, mu: float) -> Array:
    """The Dirichlet-smoothed log-likelihood of weighted terms in documents that hold none of them."""
    return weights @ np.log(mu * p) - weights.sum() * np.log(lengths + mu)


def occurrence_gain(tf: Array, p: Array, mu: float) -> Array:
    """What a term of weight 1 adds to `absent_likelihood` by occurring `tf` times."""
    return np.log1p(tf / (mu * p))


def _likelihood_ranking(reader: Reader, query: Terms, k: int, mu: float) -> tuple[Array, Array]:
    p = query.cf / reader.n_tokens
    gains = [query.weights[i] * occurrence_gain(reader.postings(t)[1], p[i], mu) for i, t in enumerate(query.terms)]
    docids, scores = _accumulate(reader, query.terms, gains)
    scores = scores + absent_likelihood(reader.lengths(docids), p, query.weights, mu)
    top = largest(scores, k)
    return docids[top], scores[top]


@lru_cache(8)
def _retriever(reader: Reader, k: int) -> Any:
    return pt.terrier.Retriever(reader.index, wmodel="BM25", num_results=k)


def search(reader: Reader, queries: Sequence[Terms], model: str, k: int, mu: float) -> pd.DataFrame:
    """`docid`, `docno`, `rank` and `score` of each query's top `k`, indexed by the query's position."""
    found = [i for i, query in enumerate(queries) if query.terms]
    columns = ["docid", "docno", "rank", "score"]
    if not found:
        return pd.DataFrame(columns=columns, index=pd.Index([], dtype=int))
    if model == "bm25":
        written = [write_query(dict(zip(queries[i].terms, queries[i].weights, strict=True))) for i in found]
        with java():
            run = _retriever(reader, k)(pd.DataFrame({"qid": [str(i) for i in found], "query": written}))
        return run[columns].set_axis(run["qid"].to_numpy(int))
    rankings = [_likelihood_ranking(reader, queries[i], k, mu) for i in found]
    docids, scores = map(np.concatenate, zip(*rankings, strict=True))
    sizes = [len(ids) for ids, _ in rankings]
    ranks = np.concatenate([np.arange(size) for size in sizes])
    values = [docids, reader.docnos(docids), ranks, scores]
    return pd.DataFrame(dict(zip(columns, values, strict=True)), index=np.repeat(found, sizes))
