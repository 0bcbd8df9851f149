"""The classic post-retrieval predictors. All take results, from any ranker.

s are the top k scores, sC is the corpus score, and m is the number of query terms.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import QPPError, check_choice, check_count
from ..index.analysis import Terms
from ..index.opening import IndexLike
from ..index.reader import Reader
from ..index.retrieval import bm25_top
from .base import IndexPredictor, Predictor
from .feedback import RelevanceModel, query_likelihood
from .queries import Queries, Query

MU = 1000.0


def positive(scores: Array) -> Array:
    """A run's scores, shifted above 0 if any is not: the lowest then equals their standard deviation."""
    return scores if scores.min() > 0 else scores - scores.min() + scores.std()


def nqc(scores: Array, corpus: float) -> float:
    """The standard deviation of the scores over the size of the corpus score."""
    return np.std(scores - scores[0]) / np.abs(corpus)


@dataclass
class Scores:
    """A ranking as the score-based predictors see it."""

    top: Array
    corpus: float
    m: float


class PostRetrieval(IndexPredictor):
    """A predictor over the top `k` results. `mu` is the Dirichlet prior of query likelihood."""

    needs_results = True

    def __init__(
        self, index: IndexLike, k: int | None = 100, mu: float = MU, tokeniser: Any = None, suffix: str | None = None
    ) -> None:
        super().__init__(index, tokeniser, suffix)
        self.k, self.mu = k, mu

    def transform_inputs(self) -> list[list[str]]:
        return [["qid", query, "docno", "score"] for query in ("query", "query_toks")]

    def score_batch(self, queries: Queries) -> Array:
        self.check()
        return super().score_batch(queries)

    def check(self) -> None:
        """Refuse parameters that make no sense."""
        if self.k is not None:
            check_count("k", self.k)
        if not self.mu > 0:
            raise QPPError(f"mu must be positive, not {self.mu}")

    def score_model(self, model: RelevanceModel, scores: Array) -> float:
        """The value, from the relevance model of the top documents and their scores in the run."""
        raise NotImplementedError

    def score_terms(self, reader: Reader, terms: Terms, query: Query) -> float:
        rows, docids = query.top(reader, self.k)
        if not len(rows):
            return np.nan
        return self.score_model(RelevanceModel(reader, terms, docids, self.mu), query.batch.results.scores[rows])


class ScorePredictor(PostRetrieval):
    """A predictor over scores alone, which therefore works on a bare run.

    With `scores="run"` it uses the run's scores, and sC is their mean. With `scores="ql"`, which needs an index, it
    rescores the top `k` by exact query likelihood. Without an index, m counts the query's words.
    """

    def __init__(
        self,
        index: IndexLike = None,
        k: int | None = 100,
        scores: str = "run",
        mu: float = MU,
        tokeniser: Any = None,
        suffix: str | None = None,
    ) -> None:
        super().__init__(index, k, mu, tokeniser, suffix)
        self.scores = scores

    def transform_inputs(self) -> list[list[str]]:
        return super().transform_inputs() + ([["qid", "docno", "score"]] if self.scores == "run" else [])

    def formula(self, scores: Scores) -> float:
        """The value."""
        raise NotImplementedError

    def _of_run(self, query: Query, m: float) -> float:
        scores = positive(query.scores)
        return self.formula(Scores(scores[: self.k], scores.mean(), m)) if m else np.nan

    def score(self, query: Query) -> float:
        return self._of_run(query, len(query.words) if query.batch.has_text else 1)

    def score_terms(self, reader: Reader, terms: Terms, query: Query) -> float:
        if self.scores == "run":
            return self._of_run(query, terms.weights.sum())
        likelihoods = -np.sort(-query_likelihood(reader, terms, query.top(reader, self.k)[1], self.mu))
        corpus = float(terms.weights @ np.log(terms.cf / reader.n_tokens))
        return self.formula(Scores(likelihoods, corpus, terms.weights.sum())) if len(likelihoods) else np.nan

    def score_batch(self, queries: Queries) -> Array:
        check_choice("scores", self.scores, ("run", "ql"))
        if self.scores == "ql" or (self.index is not None and queries.has_text):
            return super().score_batch(queries)
        self.check()
        return Predictor.score_batch(self, queries)


class NQC(ScorePredictor):
    """Normalised query commitment: sd(s) / |sC| (Shtok et al., 2009). Adds `qpp_nqc`.

    >>> run = [{"qid": "1", "docno": "a", "score": 3.0}, {"qid": "1", "docno": "b", "score": 1.0}]
    >>> NQC()(run)[0]["qpp_nqc"]
    0.5
    """

    def formula(self, scores: Scores) -> float:
        return nqc(scores.top, scores.corpus)


class WIG(ScorePredictor):
    """Weighted information gain: (mean(s) - sC) / sqrt(m) (Zhou and Croft, 2007). Adds `qpp_wig`."""

    def __init__(
        self,
        index: IndexLike = None,
        k: int | None = 5,
        scores: str = "run",
        mu: float = MU,
        tokeniser: Any = None,
        suffix: str | None = None,
    ) -> None:
        super().__init__(index, k, scores, mu, tokeniser, suffix)

    def formula(self, scores: Scores) -> float:
        return (scores.top.mean() - scores.corpus) / np.sqrt(scores.m)


class SMV(ScorePredictor):
    """Score magnitude and variance: mean(|s| |ln(s / mean(s))|) / |sC| (Tao and Wu, 2014). Adds `qpp_smv`."""

    def formula(self, scores: Scores) -> float:
        return np.abs(scores.top * np.log(scores.top / scores.top.mean())).mean() / np.abs(scores.corpus)


class SigmaMax(ScorePredictor):
    """The largest standard deviation of any head of the ranking (Pérez-Iglesias and Araujo, 2010).

    Adds `qpp_sigmamax`.
    """

    def __init__(
        self,
        index: IndexLike = None,
        k: int | None = None,
        scores: str = "run",
        mu: float = MU,
        tokeniser: Any = None,
        suffix: str | None = None,
    ) -> None:
        super().__init__(index, k, scores, mu, tokeniser, suffix)

    def formula(self, scores: Scores) -> float:
        drops, n = scores.top[0] - scores.top, np.arange(1, len(scores.top) + 1)
        return np.sqrt((np.cumsum(drops**2) / n - (np.cumsum(drops) / n) ** 2).max())


class SigmaX(ScorePredictor):
    """The standard deviation of the run's scores that reach `share` of the best, over sqrt(m) (Cummins et al., 2011).

    Adds `qpp_sigmax`.
    """

    def __init__(
        self, index: IndexLike = None, share: float = 0.5, tokeniser: Any = None, suffix: str | None = None
    ) -> None:
        super().__init__(index, None, "run", MU, tokeniser, suffix)
        self.share = share

    def formula(self, scores: Scores) -> float:
        if not 0 <= self.share <= 1:
            raise QPPError(f"share must be from 0 to 1, not {self.share}")
        return nqc(scores.top[scores.top >= self.share * scores.top[0]], np.sqrt(scores.m))


@lru_cache(128)
def _top_biased_samples(n: int) -> Array:
    """100 seeded samples of 50 of `n` ranks, drawn without replacement with weights n, n - 1, ..., 1."""
    keys = np.log(np.arange(n, 0, -1)) + np.random.default_rng(0).gumbel(size=(100, n))
    return np.argsort(-keys, axis=1)[:, :50]


class RSD(ScorePredictor):
    """Robust standard deviation: sqrt(sum of W V) / |sC| over top-biased samples of the scores (Roitman et al., 2017).

    V is a sample's variance and W = max(0, its mean - sC). With an index, which then needs its direct file, this is
    multiplied by the perplexity of the relevance model over the query's terms, over m. Adds `qpp_rsd`.
    """

    def formula(self, scores: Scores) -> float:
        samples = scores.top[_top_biased_samples(len(scores.top))]
        gains = np.maximum(0, (samples - scores.corpus).mean(axis=1))
        return np.sqrt(gains @ samples.var(axis=1)) / np.abs(scores.corpus)

    def score_model(self, model: RelevanceModel, scores: Array) -> float:
        return model.perplexity() / model.query.weights.sum()

    def score_terms(self, reader: Reader, terms: Terms, query: Query) -> float:
        return super().score_terms(reader, terms, query) * PostRetrieval.score_terms(self, reader, terms, query)


class Clarity(PostRetrieval):
    """The divergence of the top documents' relevance model from the collection (Cronen-Townsend et al., 2002).

    It is the sum of R(w) ln(R(w)/p(w)) over the 100 likeliest terms, with R renormalised over them. Needs the index's
    direct file. Adds `qpp_clarity`.
    """

    def score_model(self, model: RelevanceModel, scores: Array) -> float:
        return model.clarity(100)


class QueryFeedback(PostRetrieval):
    """The share of the top `k` that comes back for a query made from them (Zhou and Croft, 2007).

    That query is the 20 terms that contribute most to Clarity, weighted by their contributions and ranked by BM25.
    Needs the index's direct file. Adds `qpp_queryfeedback`.
    """

    def __init__(
        self, index: IndexLike, k: int | None = 50, mu: float = MU, tokeniser: Any = None, suffix: str | None = None
    ) -> None:
        super().__init__(index, k, mu, tokeniser, suffix)

    def score_model(self, model: RelevanceModel, scores: Array) -> float:
        best, weights = model.best(20)
        if not len(best):
            return np.nan
        again = bm25_top(model.reader, model.reader.spell(model.ids[best]), weights, model.df[best], len(scores))
        return len(set(again.tolist()).intersection(model.docids.tolist())) / len(scores)


class UEF(PostRetrieval):
    """The utility estimation framework (Shtok et al., 2010). Adds `qpp_uef`.

    It is `base`, by default `NQC(index)`, times the Pearson correlation between the top `k` scores and the same
    documents' scores under their relevance model. Needs the index's direct file.
    """

    def __init__(
        self,
        index: IndexLike,
        base: Predictor | None = None,
        k: int | None = 100,
        mu: float = MU,
        tokeniser: Any = None,
        suffix: str | None = None,
    ) -> None:
        super().__init__(index, k, mu, tokeniser, suffix)
        self.base = base

    def score_model(self, model: RelevanceModel, scores: Array) -> float:
        rescored = model.rescore()
        if np.ptp(scores) == 0 or np.ptp(rescored) < 1e-12:
            return np.nan
        x, y = scores - scores.mean(), rescored - rescored.mean()
        return x @ y / np.sqrt((x @ x) * (y @ y))

    def score_batch(self, queries: Queries) -> Array:
        base = self.base or NQC(self.index, tokeniser=self.tokeniser)
        if not isinstance(base, Predictor) or len(base.names()) != 1:
            raise QPPError(f"the base of UEF must be a predictor with one column, not {base!r}")
        return base.score_batch(queries).ravel() * super().score_batch(queries)
