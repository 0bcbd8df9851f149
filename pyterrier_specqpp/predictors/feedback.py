"""Language models of a query's top documents: query likelihood and the relevance model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Array, largest, softmax
from ..index.analysis import Terms
from ..index.reader import Reader
from ..index.retrieval import absent_likelihood, occurrence_gain


def query_likelihood(reader: Reader, terms: Terms, docids: Array, mu: float) -> Array:
    """The Dirichlet-smoothed log-likelihood of the query in each document, from the terms' postings."""
    p = terms.cf / reader.n_tokens
    scores = absent_likelihood(reader.lengths(docids), p, terms.weights, mu)
    for i, term in enumerate(terms.terms):
        holders, tf = reader.postings(term)
        at = np.searchsorted(holders, docids.astype(holders.dtype)).clip(max=len(holders) - 1)
        scores += terms.weights[i] * occurrence_gain(tf[at] * (holders[at] == docids), p[i], mu)
    return scores


@dataclass
class RelevanceModel:
    """R(w): the mean of tf/length over some documents, weighted by the softmax of their query likelihoods.

    `ids` are the documents' terms, and `r` is R of each.
    """

    reader: Reader
    query: Terms
    docids: Array
    mu: float

    def __post_init__(self) -> None:
        self._docs = docs = self.reader.documents(self.docids)
        shares = softmax(query_likelihood(self.reader, self.query, self.docids, self.mu))
        self.ids = docs.terms
        self.r = np.bincount(docs.columns, docs.tf * (shares / np.maximum(docs.lengths, 1))[docs.rows])

    @cached_property
    def _statistics(self) -> Array:
        return self.reader.statistics(self.ids)

    @property
    def df(self) -> Array:
        """Each term's document frequency."""
        return self._statistics[1]

    @property
    def p(self) -> Array:
        """Each term's probability in the collection."""
        return self._statistics[2] / self.reader.n_tokens

    def contributions(self) -> Array:
        """C(w) = R(w) ln(R(w)/p(w)): what each term adds to the model's divergence from the collection."""
        return self.r * np.log(np.maximum(self.r, 1e-300) / self.p)

    def best(self, n: int, allowed: Array | bool = True) -> tuple[Array, Array]:
        """The positions and contributions of the `n` allowed terms that contribute most, if they contribute."""
        contributions = np.where(allowed, self.contributions(), 0)
        top = largest(contributions, n)
        top = top[contributions[top] > 0]
        return top, contributions[top]

    def clarity(self, n: int) -> float:
        """The divergence from the collection of the `n` likeliest terms, renormalised. Of equals, the rarer count."""
        likeliest = np.flatnonzero(self.r >= np.sort(self.r)[-n:].min(initial=np.inf))
        p = self.reader.statistics(self.ids[likeliest])[2] / self.reader.n_tokens
        top = largest(self.r[likeliest], n, p)
        r = self.r[likeliest][top] / self.r[likeliest][top].sum()
        return r @ np.log(np.maximum(r, 1e-300) / p[top]) if len(r) else np.nan

    def rescore(self) -> Array:
        """Each document's score under the model: the sum of R(w) ln p(w|d)."""
        docs, p = self._docs, self.p
        gains = self.r[docs.columns] * occurrence_gain(docs.tf, p[docs.columns], self.mu)
        return absent_likelihood(docs.lengths, p, self.r, self.mu) + np.bincount(docs.rows, gains, len(docs.lengths))

    def perplexity(self) -> float:
        """The perplexity of R renormalised over the query's own terms."""
        r = self.r[np.isin(self.ids, self.query.ids) & (self.r > 0)]
        return np.exp(-(r / r.sum()) @ np.log(r / r.sum())) if len(r) else np.nan
