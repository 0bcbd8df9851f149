"""The base classes of the transformers."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyterrier as pt

from ..core.arrays import AGGREGATES, Array
from ..core.errors import QPPError, check_choice
from ..core.progress import progress
from ..index.analysis import Terms, analyser
from ..index.java import LOCK
from ..index.opening import IndexLike, describe, open_index, portable
from ..index.reader import Reader
from .queries import Queries, Query, validate

Aggregates = str | Sequence[str]

HARDER: set[str] = set()  # the names, as they stand in columns, for which a higher value means a harder query


@cache
def _defaults(constructor: Callable[..., None]) -> dict[str, Any]:
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


class Stage(pt.Transformer):
    """What all of this package's transformers share: a short repr, an offline schematic, an index that pickles."""

    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments, as they are now."""
        return {name: getattr(self, name, default) for name, default in _defaults(type(self).__init__).items()}

    def _shown(self) -> dict[str, str]:
        defaults = _defaults(type(self).__init__)
        shown = {}
        for name, value in self.parameters().items():
            if value is defaults[name] or (isinstance(value, str | int | float) and value == defaults[name]):
                continue
            with LOCK:  # PyTerrier's rewriters call Java to name themselves
                text = describe(value) if name == "index" else repr(value) if isinstance(value, str) else str(value)
            shown[name] = text if len(text) <= 60 else f"<{type(value).__name__}>"
        return shown

    def __repr__(self) -> str:
        required = {
            name for name, default in _defaults(type(self).__init__).items() if default is inspect.Parameter.empty
        }
        arguments = [text if name in required else f"{name}={text}" for name, text in self._shown().items()]
        return f"{type(self).__name__}({', '.join(arguments)})"

    def schematic(self, *, input_columns: list[str] | None = None) -> dict[str, Any]:
        """How PyTerrier draws the transformer."""
        return {"label": type(self).__name__[:20], "help_url": None, "settings": self._shown()}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))  # not by way of __getstate__: a copy shares even an index in memory
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_opened"}
        return {**state, "index": portable(state["index"])} if "index" in state else state


class Predictor(Stage):
    """A transformer that adds `qpp_*` columns and changes nothing else. A new predictor implements `score`.

    Its column is `qpp_` and its class name in lower case. Set `higher_is_easier = False` if a high value marks a hard
    query, and `needs_results = True` if it reads `query.scores` or `query.results`.

    >>> class Length(Predictor):
    ...     def score(self, query):
    ...         return len(query.words)
    >>> Length()([{"qid": "1", "query": "the coral reefs"}])
    [{'qid': '1', 'query': 'the coral reefs', 'qpp_length': 2.0}]
    """

    higher_is_easier: ClassVar[bool] = True
    needs_results: ClassVar[bool] = False
    batch_size: ClassVar[int] = 256
    suffix: str | None = None

    def __init__(self, suffix: str | None = None) -> None:
        self.suffix = suffix

    def __init_subclass__(cls) -> None:
        (HARDER.discard if cls.higher_is_easier else HARDER.add)(cls.__name__.lower())

    def score(self, query: Query) -> float:
        """One query's value, or NaN where it is undefined."""
        raise NotImplementedError(f"{type(self).__name__} must implement score(self, query)")

    def score_batch(self, queries: Queries) -> Array:
        """A row per query and a column per name. Override it where queries are faster together."""
        return np.array([self.score(query) for query in queries], float)

    def names(self) -> list[str]:
        """The columns without their prefix and suffix."""
        return [type(self).__name__]

    def output_columns(self) -> list[str]:
        """The columns that this predictor adds."""
        return [f"qpp_{name}{f'_{self.suffix}' if self.suffix else ''}".lower() for name in self.names()]

    def transform_inputs(self) -> list[list[str]]:
        """The sets of columns that it can work from."""
        return [["qid", "docno", "score"]] if self.needs_results else [["qid", "query"], ["qid", "query_toks"]]

    def transform_outputs(self, input_columns: Sequence[str]) -> list[str]:
        """The input's columns and this predictor's."""
        validate(input_columns, self.transform_inputs(), self)
        added = self.output_columns()
        if taken := set(added).intersection(input_columns):
            raise QPPError(f"{self!r} would overwrite {min(taken)}: give it a suffix, as in suffix='v2'")
        return [*input_columns, *added]

    def values(self, queries: Queries, verbose: bool = False) -> Array:
        """A row per query and a column per output column. What is not finite is NaN."""
        values = np.empty((len(self.names()), len(queries))).T
        batches = queries.batches(self.batch_size)
        for batch in progress(batches, type(self).__name__, verbose and len(batches) > 4):
            with np.errstate(all="ignore"):
                scores = np.asarray(self.score_batch(batch), float).reshape(len(batch), -1)
            scores[np.isinf(scores)] = np.nan
            values[batch.numbers.start : batch.numbers.stop] = scores
        return values

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        """`inp` with this predictor's columns."""
        added = self.transform_outputs(list(inp.columns))[len(inp.columns) :]
        queries = Queries(inp)
        values = self.values(queries)
        rows = values if len(queries) == len(inp) else values[queries.codes]
        out = pd.concat([inp, pd.DataFrame(rows, index=inp.index, columns=added, copy=False)], axis=1)
        out.attrs = inp.attrs
        return out

    def transform_iter(self, inp: Any) -> Any:
        """The same for rows given as dicts."""
        rows = list(inp)
        return super().transform_iter(rows) if rows else []


class IndexPredictor(Predictor):
    """A predictor over a Terrier index. A new one implements `score_terms`.

    Args:
        index: a `TerrierIndex`, a path, an `IndexRef` or an `Index`.
        tokeniser: the one that the index was built with, such as `"utf"`. If None, a query is split as a default
            Retriever splits it: by the English tokeniser if it has punctuation, and otherwise at spaces.
        suffix: added to the column names.
    """

    def __init__(self, index: IndexLike, tokeniser: Any = None, suffix: str | None = None) -> None:
        self.index, self.tokeniser, self.suffix = index, tokeniser, suffix

    def score_terms(self, reader: Reader, terms: Terms, query: Query) -> float:
        """The value of a query with at least one known term."""
        raise NotImplementedError(f"{type(self).__name__} must implement score_terms(self, reader, terms, query)")

    def analysed(self, queries: Queries) -> tuple[Reader, list[Terms]]:
        """The index's reader, and the known terms of every query in a batch."""
        reader = open_index(self.index)
        return reader, list(map(analyser(reader, self.tokeniser), queries.queries))

    def score_batch(self, queries: Queries) -> Array:
        reader, analysed = self.analysed(queries)
        pairs = zip(analysed, queries, strict=True)
        return np.array([self.score_terms(reader, terms, query) if terms.terms else np.nan for terms, query in pairs])


def aggregates(agg: Aggregates) -> list[str]:
    """`agg` as a checked list."""
    names = [agg] if isinstance(agg, str) else list(dict.fromkeys(agg))
    for name in names or [""]:
        check_choice("agg", name, AGGREGATES)
    return names


def direction(column: str) -> int:
    """1 if a higher value of a `qpp_*` column means an easier query, and -1 if a harder one. Other columns give 1."""
    prefix, _, name = str(column).lower().partition("_")
    first, _, rest = name.partition("_")
    name = rest if first in AGGREGATES else name
    return -1 if prefix == "qpp" and any(f"{name}_".startswith(f"{harder}_") for harder in HARDER) else 1
