"""Query expansion by contribution to Clarity (Liebeskind and Dagan, 2015)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt

from ..core.errors import check_count
from ..index.analysis import analyser, write_query
from ..index.opening import IndexLike, open_index
from .base import Stage
from .feedback import RelevanceModel
from .post_retrieval import MU
from .queries import Queries, validate


class ClarityExpansion(Stage):
    """Adds to each query the other terms that contribute most to the Clarity of its top documents.

    Takes results, and returns queries, with the old one in `query_0` and the added terms in `query_expansion`. A term
    in more than half of the documents is never added: BM25 would count it against a document.

    Args:
        index: a Terrier index with a direct file.
        fb_docs: how many top documents make the relevance model.
        fb_terms: how many terms to add.
        weight: the weight of each added term; the query's own have 1.
    """

    def __init__(
        self, index: IndexLike, fb_docs: int = 5, fb_terms: int = 5, weight: float = 1.0, tokeniser: Any = None
    ) -> None:
        self.index, self.fb_docs, self.fb_terms, self.weight, self.tokeniser = (
            index,
            fb_docs,
            fb_terms,
            weight,
            tokeniser,
        )

    def transform_inputs(self) -> list[list[str]]:
        """The columns that it needs."""
        return [["qid", "query", "docno", "score"]]

    def _pushed(self, frame: pd.DataFrame) -> pd.DataFrame:
        kept = [c for c in frame.columns if c.startswith("q") and c not in ("query_toks", "query_expansion")]
        return pt.model.push_queries(frame[kept])

    def transform_outputs(self, input_columns: Sequence[str]) -> list[str]:
        """The input's query columns, with the new query."""
        validate(input_columns, self.transform_inputs(), self)
        return [*self._pushed(pd.DataFrame(columns=list(input_columns))).columns, "query", "query_expansion"]

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        """A row per query. One with no known term stays as it was."""
        columns = self.transform_outputs(list(inp.columns))
        check_count("fb_docs", self.fb_docs)
        check_count("fb_terms", self.fb_terms)
        if inp.empty:
            return pd.DataFrame(columns=columns)
        queries, reader = Queries(inp), open_index(self.index)
        rows = []
        for query in queries:
            terms, added = analyser(reader, self.tokeniser)(query.query), []
            if terms.terms and len(docids := query.top(reader, self.fb_docs)[1]):
                model = RelevanceModel(reader, terms, docids, MU)
                allowed = ~np.isin(model.ids, terms.ids) & (2 * model.df <= reader.n_docs)
                added = reader.spell(model.ids[model.best(self.fb_terms, allowed)[0]])
            weights = dict(zip(terms.terms, terms.weights, strict=True)) | dict.fromkeys(added, self.weight)
            rows.append((write_query(weights) if weights else query.text, " ".join(added)))
        rewritten, expansions = zip(*rows, strict=True)
        topics = self._pushed(inp.iloc[queries.first]).reset_index(drop=True)
        return topics.assign(query=list(rewritten), query_expansion=list(expansions))
