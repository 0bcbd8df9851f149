"""A frame of topics or results, seen as one `Query` per qid."""

import copy
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt

from ..core import text
from ..core.arrays import Array
from ..core.errors import QPPError
from ..core.frames import as_text
from ..index.reader import Reader

_UNRESOLVED = -2


class MissingColumns(pt.validate.InputValidationError):
    """PyTerrier's validation error, which its inspection reads, with a message for people."""

    def __str__(self) -> str:
        return str(self.args[0])


def validate(columns: Sequence[str], modes: list[list[str]], who: object) -> None:
    """Refuse a frame that has the columns of none of the `modes`."""
    if any(set(mode) <= set(columns) for mode in modes):
        return
    missing = [column for column in modes[0] if column not in columns]
    message = f"{who!r} needs the column {missing[0]!r}, and got {list(columns)}"
    if missing[0] == "query":
        field = next((c for c in ("title", "text", "description") if c in columns), "title")
        message += (
            f": use get_topics({field!r}) or topics.rename(columns={{{field!r}: 'query'}}); merge a run with its topics"
        )
    elif missing[0] != "qid":
        message += ": it takes results, so put it after a retriever, or pass system="
    try:
        with pt.validate.any(list(columns)) as validator:
            for mode in modes:
                validator.columns(includes=mode)
    except pt.validate.InputValidationError as error:
        raise MissingColumns(message, error.modes) from None


class Results:
    """The result rows of a frame, grouped by query and sorted by score."""

    def __init__(self, frame: pd.DataFrame, codes: Array) -> None:
        self.frame = frame
        self.scores = frame["score"].to_numpy(float, na_value=np.nan)
        if not np.isfinite(self.scores).all():
            raise QPPError(
                f"query {frame['qid'].iloc[np.isfinite(self.scores).argmin()]} has a score that is not finite"
            )
        self._order = np.lexsort((-self.scores, codes))
        self._bounds = np.append(0, np.cumsum(np.bincount(codes)))
        self._docids: dict[Reader, Array] = {}
        self._checked: set[Reader] = set()

    def rows(self, query: int) -> Array:
        """The positions in the frame of a query's results, best first."""
        return self._order[self._bounds[query] : self._bounds[query + 1]]

    @cached_property
    def docnos(self) -> Array:
        """The docno of every row."""
        return as_text(self.frame["docno"])

    @cached_property
    def _hints(self) -> Array | None:
        return self.frame["docid"].fillna(-1).to_numpy(int) if "docid" in self.frame else None

    def docids(self, reader: Reader, rows: Array) -> Array:
        """The docids of these rows, or -1. The first miss warns; a run with no document in the index is an error."""
        if reader not in self._docids:
            self._docids[reader] = np.full(len(self.frame), _UNRESOLVED)
        if len(new := rows[self._docids[reader][rows] == _UNRESOLVED]):
            self._docids[reader][new] = reader.docids(
                self.docnos[new], None if self._hints is None else self._hints[new]
            )
        docids = self._docids[reader][rows]
        if (docids < 0).any() and reader not in self._checked:
            blocks = np.array_split(self.docnos, -(-len(self.docnos) // 1000))
            if (docids < 0).all() and not any((reader.docids(block) >= 0).any() for block in blocks):
                raise QPPError(
                    f"none of the run's docnos, such as {self.docnos[0]!r}, is in the index {reader.name}: "
                    "is it the run's collection?"
                )
            self._checked.add(reader)
            warnings.warn(f"documents of the run that the index {reader.name} lacks are left out", stacklevel=1)
        return docids


@dataclass
class Query:
    """What a predictor scores.

    Attributes:
        qid: the query's id.
        query: what a retriever would get: the text in `query`, or the weights in `query_toks`.
        text: the query as a person wrote it, from before any expansion.
    """

    qid: str
    query: str | Mapping[str, float]
    text: str
    batch: "Queries"
    number: int

    @property
    def words(self) -> list[str]:
        """The words of `text`: unstemmed, in lower case, without stopwords."""
        return text.words(self.text)

    @property
    def scores(self) -> Array:
        """The scores of the query's results, highest first."""
        return self.batch.results.scores[self.batch.results.rows(self.number)]

    @property
    def results(self) -> pd.DataFrame:
        """The query's result rows, highest score first."""
        return self.batch.frame.iloc[self.batch.results.rows(self.number)]

    def top(self, reader: Reader, k: int | None) -> tuple[Array, Array]:
        """The frame positions and the docids of the best `k` results that the index holds. Ties go by docid."""
        results, scores = self.batch.results, self.scores
        rows = results.rows(self.number)
        k = min(k or len(rows), len(rows))
        head = rows[scores >= scores[k - 1]]
        docids = results.docids(reader, head)
        if np.count_nonzero(docids >= 0) < k:
            head, docids = rows, results.docids(reader, rows)
        order = np.lexsort((docids, -results.scores[head]))
        order = order[docids[order] >= 0][:k]
        return head[order], docids[order]


class Queries:
    """The distinct queries of a frame, in order of first appearance. `codes` gives each row's query."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.codes, self.qids = pd.factorize(as_text(frame["qid"]))
        self.first = np.flatnonzero(np.diff(np.maximum.accumulate(self.codes), prepend=-1))
        self.numbers = range(len(self.qids))
        self.has_text = "query" in frame or "query_toks" in frame
        self._shared: dict[Hashable, Any] = {}
        typed = self._column("query")
        self.queries: list[Any] = typed
        self.texts: list[str] = typed
        if "query_toks" in frame:
            self.queries = [toks or {} for toks in self._column("query_toks")]
            if "query" not in frame:
                self.texts = [" ".join(toks) for toks in self.queries]
        for i in np.flatnonzero(np.fromiter(map(len, self.texts), int) > 2 * text.MAX_QUERY_WORDS):
            text.check_length(self.qids[i], self.texts[i])
        joined = "".join(self.texts)
        if any(mark in joined for mark in "^:#"):
            earlier = [self._column(c) for c in takewhile(frame.__contains__, (f"query_{i}" for i in count()))]
            self.texts = [_as_written(*history) for history in zip(self.texts, *earlier, strict=True)]

    def _column(self, name: str) -> list[Any]:
        if name not in self.frame:
            return [""] * len(self.qids)
        column = self.frame[name]
        values = column.to_numpy(dtype=object, na_value="")
        if len(values) > len(self.qids):
            differs = values != values[self.first][self.codes]
            if differs.any():
                raise QPPError(f"qid {self.qids[self.codes[differs.argmax()]]} comes with two different queries")
        chosen = values[self.first].tolist()
        return chosen if name == "query_toks" or isinstance(column.dtype, pd.StringDtype) else list(map(str, chosen))

    @property
    def results(self) -> Results:
        """The frame's rankings, sorted once for all the batches."""
        if "results" not in self._shared:
            self._shared["results"] = Results(self.frame, self.codes)
        return self._shared["results"]

    def once(self, key: Hashable) -> bool:
        """True the first time that any batch or predictor asks with `key`: for warnings."""
        return key not in self._shared and self._shared.setdefault(key, True)

    def batches(self, size: int) -> list["Queries"]:
        """Consecutive slices of the queries, over the same frame."""
        parts = []
        for first in range(0, len(self), size):
            parts.append(copy.copy(self))
            for name in ("qids", "first", "numbers", "queries", "texts"):
                setattr(parts[-1], name, getattr(self, name)[first : first + size])
        return parts

    def __len__(self) -> int:
        return len(self.qids)

    def __iter__(self) -> Iterator[Query]:
        for qid, query, written, number in zip(self.qids, self.queries, self.texts, self.numbers, strict=True):
            yield Query(qid, query, written, self, number)


def _as_written(*history: str) -> str:
    """The latest form of a query that no rewriter wrote or, failing that, the words of the earliest."""
    for query in history:
        if not text.is_rewritten(query):
            return query
    return text.without_markup(history[-1])
