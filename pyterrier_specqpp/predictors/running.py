"""Running a user's ranker on topics."""

import warnings
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyterrier as pt

from ..core.errors import QPPError
from ..core.frames import require, stages, with_text_ids
from ..index.analysis import analyser, defused
from ..index.java import LOCK
from ..index.reader import Reader
from .base import Predictor
from .queries import Queries

System: TypeAlias = pt.Transformer | pd.DataFrame


def distinct(topics: pd.DataFrame) -> pd.DataFrame:
    """A row per topic, with qids as text. A qid with two different queries is an error."""
    require(topics, "the topics", "qid")
    queries = Queries(topics)
    return topics.iloc[queries.first].assign(qid=pd.array(queries.qids, dtype=str)).reset_index(drop=True)


def askable(system: pt.Transformer, topics: pd.DataFrame) -> pd.DataFrame:
    """A copy of the topics that a Retriever can take: it raises on None, on blanks and on `note: tides`."""
    if "query" not in topics or "query_toks" in topics or all(isinstance(s, Predictor) for s in stages(system)):
        return topics.copy()
    topics = topics[topics["query"].fillna("").astype(str).str.strip() != ""]
    if any(type(stage).__module__.startswith("pyterrier.") for stage in stages(system)):
        return topics.assign(query=[defused(str(query)) for query in topics["query"]])
    return topics.copy()


def for_rewriter(reader: Reader, results: pd.DataFrame) -> pd.DataFrame:
    """Results as Terrier's own Retriever would have made them. Without docids, Bo1 and KL silently add nothing."""
    queries = Queries(results)
    docids = queries.results.docids(reader, np.arange(len(results)))
    typed = np.array(list(map(defused, queries.queries)), object)
    known = np.array([bool(analyser(reader, None)(query).terms) for query in typed])
    order = np.lexsort((docids, -queries.results.scores, queries.codes))
    usable = (docids >= 0) & known[queries.codes]
    return results.assign(docid=docids, query=typed[queries.codes]).iloc[order[usable[order]]]


def retrieve(system: System, topics: pd.DataFrame) -> pd.DataFrame:
    """The results of a transformer, or the rows of a ready run, for `topics`, and with the topics' columns."""
    topics = distinct(topics)
    if isinstance(system, pd.DataFrame):
        run = with_text_ids(system, "the run", "docno", "score")
        if len(topics) and not run["qid"].isin(topics["qid"]).any():
            raise QPPError("the run and the topics have no qid in common (qids are compared as text)")
        run = run[run["qid"].isin(topics["qid"])]
    elif isinstance(system, pt.Transformer):
        asked = askable(system, topics)
        with LOCK, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Skipping empty query")
            run = with_text_ids(system(asked.copy()), "the system's results", "docno", "score")
        if "query" in run and "query" in topics and "query_0" not in run:
            typed, sent = (run["qid"].map(frame.set_index("qid")["query"]) for frame in (topics, asked))
            run["query"] = run["query"].mask(run["query"] == sent, typed)
    else:
        raise QPPError(f"system must be a transformer or a frame of results, not {type(system).__name__}")
    wanted = [column for column in topics.columns if column.startswith("q") and column not in run.columns]
    return run.merge(topics[["qid", *wanted]], on="qid") if wanted else run
