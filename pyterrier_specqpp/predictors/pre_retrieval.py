"""The classic pre-retrieval predictors, from an index's statistics and postings.

N is the number of documents, T of tokens, and idf = ln(N/df). All take queries or results.
"""

from collections.abc import Hashable
from functools import reduce
from typing import Any

import numpy as np

from ..core.arrays import Array, aggregate
from ..core.errors import check_choice, check_count
from ..index.analysis import Terms
from ..index.opening import IndexLike
from ..index.reader import Reader
from .base import Aggregates, IndexPredictor, aggregates
from .queries import Queries, Query


class TermPredictor(IndexPredictor):
    """A value per query term, aggregated into `qpp_<agg>_<name>`. `avg` and `sum` use the terms' weights."""

    def __init__(
        self, index: IndexLike, agg: Aggregates = "avg", tokeniser: Any = None, suffix: str | None = None
    ) -> None:
        super().__init__(index, tokeniser, suffix)
        self.agg = agg

    def names(self) -> list[str]:
        return [f"{agg}_{type(self).__name__}" for agg in aggregates(self.agg)]

    def term_values(self, reader: Reader, terms: Terms) -> Array:
        """A value for each of a query's terms."""
        raise NotImplementedError

    def weights(self, terms: Terms) -> Array:
        """The weight of each of those values."""
        return terms.weights

    def score_batch(self, queries: Queries) -> Array:
        reader, analysed = self.analysed(queries)
        values = [self.term_values(reader, terms) for terms in analysed]
        column, counts = np.concatenate(values)[:, None], np.array(list(map(len, values)))
        weights = np.concatenate([self.weights(terms) for terms in analysed])
        return np.hstack([aggregate(column, counts, agg, weights) for agg in aggregates(self.agg)])


class IDF(TermPredictor):
    """Inverse document frequency: ln(N/df). Adds `qpp_<agg>_idf`."""

    def term_values(self, reader: Reader, terms: Terms) -> Array:
        return np.log(reader.n_docs / terms.df)


class ICTF(TermPredictor):
    """Inverse collection term frequency: ln(T/cf) (Plachouras et al., 2004). Adds `qpp_<agg>_ictf`."""

    def term_values(self, reader: Reader, terms: Terms) -> Array:
        return np.log(reader.n_tokens / terms.cf)


class SCQ(TermPredictor):
    """Collection-query similarity: (1 + ln cf) idf (Zhao et al., 2008). Adds `qpp_<agg>_scq`."""

    def term_values(self, reader: Reader, terms: Terms) -> Array:
        return (1 + np.log(terms.cf)) * np.log(reader.n_docs / terms.df)


class PostingsPredictor(TermPredictor):
    """A value computed once from each term's postings."""

    def settings(self) -> Hashable:
        """The checked parameters that a term's value depends on."""
        return None

    def of_postings(self, reader: Reader, docids: Array, tf: Array) -> float:
        """One term's value."""
        raise NotImplementedError

    def term_values(self, reader: Reader, terms: Terms) -> Array:
        def compute(new: list[str]) -> list[float]:
            return [self.of_postings(reader, *reader.postings(term)) for term in new]

        return np.array(reader.derived.many(terms.terms, compute, (type(self), self.settings())), float)


class VAR(PostingsPredictor):
    """How much a term's weight varies over the documents that hold it. Adds `qpp_<agg>_var`.

    With `weight="zhao"` it is the standard deviation of (1 + ln tf) ln(1 + N/df) (Zhao et al., 2008). With
    `weight="thesis"` it is the variance of ln(1 + tf) idf / length (Arabzadeh, 2019, Eq. 2.9).
    """

    def __init__(
        self,
        index: IndexLike,
        agg: Aggregates = "avg",
        weight: str = "zhao",
        tokeniser: Any = None,
        suffix: str | None = None,
    ) -> None:
        super().__init__(index, agg, tokeniser, suffix)
        self.weight = weight

    def settings(self) -> Hashable:
        check_choice("weight", self.weight, ("zhao", "thesis"))
        return self.weight

    def of_postings(self, reader: Reader, docids: Array, tf: Array) -> float:
        if self.weight == "thesis":
            return np.var(np.log1p(tf) * np.log(reader.n_docs / len(tf)) / reader.lengths(docids))
        return np.std(np.log(tf / tf[0])) * np.log1p(reader.n_docs / len(tf))  # shifted, so equal tf give exactly 0


class Entropy(PostingsPredictor):
    """How evenly a term spreads over the documents: -sum(r ln r) / ln N, with r = tf/cf. Adds `qpp_<agg>_entropy`."""

    higher_is_easier = False

    def of_postings(self, reader: Reader, docids: Array, tf: Array) -> float:
        shares = tf / tf.sum()
        return (shares * np.log(1 / shares)).sum() / np.log(reader.n_docs)


class Coherence(PostingsPredictor):
    """The mean cosine between the tf-idf vectors of a term's documents (He et al., 2008). Adds `qpp_<agg>_coherence`.

    A term in more than `sample` documents uses that many, evenly spaced over its postings. A term in one document
    has no value. Needs the index's direct file.
    """

    def __init__(
        self,
        index: IndexLike,
        agg: Aggregates = "avg",
        sample: int = 200,
        tokeniser: Any = None,
        suffix: str | None = None,
    ) -> None:
        super().__init__(index, agg, tokeniser, suffix)
        self.sample = sample

    def settings(self) -> Hashable:
        check_count("sample", self.sample, 2)
        return self.sample

    def of_postings(self, reader: Reader, docids: Array, tf: Array) -> float:
        n = min(self.sample, len(docids))
        if n < 2:
            return np.nan
        docs = reader.documents(docids[np.arange(n) * len(docids) // n])
        weights = docs.tf * np.log(reader.n_docs / reader.statistics(docs.terms)[1])[docs.columns]
        norms = np.sqrt(np.bincount(docs.rows, weights**2))
        total = np.bincount(docs.columns, weights / np.maximum(norms, 1e-300)[docs.rows])
        return ((total**2).sum() - np.count_nonzero(norms)) / (n * (n - 1))


class PMI(TermPredictor):
    """Pointwise mutual information of each pair of distinct terms: ln(N df(a,b) / (df(a) df(b))) (Hauff et al., 2008).

    A pair that never co-occurs is 0, and a query with no pair is NaN. Adds `qpp_<agg>_pmi`.
    """

    def term_values(self, reader: Reader, terms: Terms) -> Array:
        if len(terms.terms) < 2:
            return np.empty(0)
        sets = [reader.document_set(term) for term in terms.terms]
        a, b = np.nonzero(~np.tri(len(sets), dtype=bool))
        both = np.array([np.bitwise_count(sets[i] & sets[j]).sum() for i, j in zip(a, b, strict=True)], float)
        return np.where(both > 0, np.log(reader.n_docs * both / (terms.df[a] * terms.df[b])), 0.0)

    def weights(self, terms: Terms) -> Array:
        return np.ones(len(terms.terms) * (len(terms.terms) - 1) // 2)


class SCS(IndexPredictor):
    """Simplified clarity: sum of u ln(u T / cf), with u a term's share of the query (He and Ounis, 2004).

    Adds `qpp_scs`.
    """

    def score_terms(self, reader: Reader, terms: Terms, query: Query) -> float:
        shares = terms.weights / terms.weights.sum()
        return shares @ np.log(shares * reader.n_tokens / terms.cf)


class QueryScope(IndexPredictor):
    """-ln of the share of documents that hold any query term (He and Ounis, 2004). Adds `qpp_queryscope`."""

    def score_terms(self, reader: Reader, terms: Terms, query: Query) -> float:
        union = reduce(np.bitwise_or, map(reader.document_set, terms.terms))
        return np.log(reader.n_docs / np.bitwise_count(union).sum())
