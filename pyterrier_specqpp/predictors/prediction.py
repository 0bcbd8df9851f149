"""`predict`: any predictors on any topics, as one row per topic."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt

from ..core.errors import QPPError
from ..core.frames import qpp_columns, require, stages, with_text_ids
from ..core.progress import progress
from ..index.java import LOCK
from .base import Predictor, direction
from .queries import Queries
from .running import System, askable, retrieve

Predictors = pt.Transformer | Sequence[pt.Transformer]
_TOPICS_PER_TASK = 20_000


def listed(predictors: Predictors) -> list[pt.Transformer]:
    """`predictors` as a list of at least one transformer."""
    items = [predictors] if isinstance(predictors, pt.Transformer) else list(predictors)
    if not items or not all(isinstance(item, pt.Transformer) for item in items):
        raise QPPError(f"expected predictors, such as [qpp.IDF(index)], and got {items!r}")
    return items


def needs_results(predictor: pt.Transformer) -> bool:
    """Whether a predictor, or a pipeline that does not retrieve for itself first, must be given results."""
    for stage in stages(predictor):
        if not isinstance(stage, Predictor):
            with LOCK:
                modes = pt.inspect.transformer_inputs(stage, strict=False) or [[]]
            return all({"docno", "docid"} & set(mode) for mode in modes)
        if stage.needs_results:
            return True
    return False


def _slug(value: Any) -> str:
    text = "".join(map(_slug, value)) if isinstance(value, list | tuple) else str(value)
    simple = isinstance(value, str | int | float | list | tuple | np.number | None) and len(text) <= 12
    return re.sub(r"[^a-z0-9.]+", "", text.lower() if simple else type(value).__name__.lower())


def _distinct_names(predictors: list[pt.Transformer], blocks: list[pd.DataFrame]) -> list[list[str]]:
    """Each predictor's column names, with the parameters that differ added to those that would collide."""
    names = [list(block.columns) for block in blocks]
    for column, count in Counter(name for own in names for name in own).items():
        if count == 1:
            continue
        rivals = [i for i, block in enumerate(blocks) if column in block.columns]
        settings = [_settings(predictors[i], column) for i in rivals]
        differing = [k for k in settings[0] if any(other.get(k) != settings[0][k] for other in settings)]
        tags = ["_".join(f"{key}{own.get(key, '')}" for key in differing) for own in settings]
        tags = tags if len(set(tags)) == count else [str(number + 1) for number in range(count)]
        for i, tag in zip(rivals, tags, strict=True):
            names[i][names[i].index(column)] = f"{column}_{tag}"
    return names


def _settings(predictor: pt.Transformer, column: str) -> dict[str, str]:
    makers = [stage for stage in stages(predictor) if isinstance(stage, Predictor) and column in stage.output_columns()]
    parameters = makers[0].parameters() if makers else {}
    return {key: _slug(value) for key, value in parameters.items() if key not in ("agg", "metrics")}


def _block(predictor: pt.Transformer, queries: Queries, qids: pd.Index, verbose: bool) -> pd.DataFrame:
    """One predictor's columns, with a row for each of `qids`."""
    if isinstance(predictor, Predictor):
        predictor.transform_outputs([c for c in queries.frame.columns if c not in predictor.output_columns()])
        values, found, columns = predictor.values(queries, verbose), queries.qids, predictor.output_columns()
    else:
        with LOCK:
            out = predictor(askable(predictor, queries.frame))
        columns = [column for column in qpp_columns(out) if column not in queries.frame.columns]
        if not columns:
            raise QPPError(f"{predictor} adds no qpp_* column")
        out = with_text_ids(out, "the output").drop_duplicates("qid")
        values, found = out[columns].to_numpy(float), out["qid"].to_numpy(object)
    if found is not qids:
        values = np.vstack([values, np.full(len(columns), np.nan)])[pd.Index(found).get_indexer(qids)]
    return pd.DataFrame(values, columns=columns, copy=False)


def _blocks(
    predictors: list[pt.Transformer], queries: Queries, run: pd.DataFrame | None, verbose: bool = False
) -> list[pd.DataFrame]:
    ranked = queries if run is None else Queries(run)
    return [
        _block(predictor, ranked if needs_results(predictor) else queries, queries.qids, verbose)
        for predictor in progress(predictors, "predictors", verbose)
    ]


def _task(predictors: list[pt.Transformer], topics: pd.DataFrame, run: pd.DataFrame | None) -> list[pd.DataFrame]:
    return _blocks(predictors, Queries(topics), run)


def _parallel_blocks(
    predictors: list[pt.Transformer], topics: pd.DataFrame, run: pd.DataFrame | None, n_jobs: int
) -> list[pd.DataFrame]:
    from joblib import Parallel, delayed, effective_n_jobs

    size = min(_TOPICS_PER_TASK, -(-len(topics) // (4 * effective_n_jobs(n_jobs))))
    shares = (topics.iloc[first : first + size] for first in range(0, len(topics), size))
    tasks = (delayed(_task)(predictors, t, None if run is None else run[run["qid"].isin(t["qid"])]) for t in shares)
    return [pd.concat(parts, ignore_index=True) for parts in zip(*Parallel(n_jobs, batch_size=1)(tasks), strict=True)]


def predict(
    predictors: Predictors,
    topics: pd.DataFrame,
    system: System | None = None,
    names: Sequence[str] | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """The topics with every predictor's columns: exactly one row per topic, in order.

    Each predictor runs on its own. Columns that would collide are told apart by the parameters that differ, as in
    `qpp_nqc_k10` and `qpp_nqc_k100`. A topic with no results is NaN for the predictors that need them.

    Args:
        predictors: predictors, or pipelines of them.
        topics: `qid` and `query` (or `query_toks`).
        system: a ranker, which runs once, or a ready run. Post-retrieval predictors need it.
        names: one per predictor, to name its column; a predictor with several gets `name: column`.
        n_jobs: if given, the topics are split into joblib tasks; -1 takes every core, or a whole Dask cluster.
        verbose: show progress.
    """
    items = listed(predictors)
    if names is not None and (len(names) != len(items) or len(set(names)) != len(items)):
        raise QPPError(f"names must be {len(items)} different names, one per predictor")
    require(topics, "the topics", "qid")
    queries = Queries(topics)
    if "docno" in topics:
        system = topics if system is None else system
        topics = topics[[column for column in topics.columns if column.startswith("q")]]
    table = topics.iloc[queries.first].assign(qid=pd.array(queries.qids, dtype=str)).reset_index(drop=True)
    run = None
    if waiting := [item for item in items if needs_results(item)]:
        if system is None:
            raise QPPError(f"{waiting[0]} needs results: pass a ranker or a run as system=")
        run = retrieve(system, table)
    if n_jobs in (None, 1) or table.empty:
        blocks = _blocks(items, queries if len(table) == len(queries.frame) else Queries(table), run, verbose)
    else:
        blocks = _parallel_blocks(items, table, run, n_jobs)
    signs: dict[str, int] = {}
    for i, (block, own) in enumerate(zip(blocks, _distinct_names(items, blocks), strict=True)):
        if names is not None:
            own = [names[i]] if len(own) == 1 else [f"{names[i]}: {column}" for column in block.columns]
        signs |= dict(zip(own, map(direction, block.columns), strict=True))
        block.columns = pd.Index(own)
    table = pd.concat([table.drop(columns=list(signs), errors="ignore"), *blocks], axis=1)
    table.attrs["directions"] = signs
    return table
