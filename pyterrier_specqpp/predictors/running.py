"""Running a user's ranker on topics."""

import warnings
from typing import TypeAlias

import pandas as pd
import pyterrier as pt

from ..core.errors import QPPError
from ..core.frames import require, stages, with_text_ids
from ..index.analysis import defused
from ..index.java import LOCK
from .queries import Queries

System: TypeAlias = pt.Transformer | pd.DataFrame


def distinct(topics: pd.DataFrame) -> pd.DataFrame:
    """A row per topic, with qids as text. A qid with two different queries is an error."""
    require(topics, "the topics", "qid")
    queries = Queries(topics)
    return topics.iloc[queries.first].assign(qid=pd.array(queries.qids, dtype=str)).reset_index(drop=True)


def _for_terrier(topics: pd.DataFrame) -> pd.DataFrame:
    return topics.assign(query=[defused(str(query)) for query in topics["query"]])


def retrieve(system: System, topics: pd.DataFrame) -> pd.DataFrame:
    """The results of a transformer, or the rows of a ready run, for `topics`, and with the topics' columns."""
    topics = distinct(topics)
    if isinstance(system, pd.DataFrame):
        run = with_text_ids(system, "the run", "docno", "score")
        if len(topics) and not run["qid"].isin(topics["qid"]).any():
            raise QPPError("the run and the topics have no qid in common (qids are compared as text)")
        run = run[run["qid"].isin(topics["qid"])]
    elif isinstance(system, pt.Transformer):
        asked = topics
        if "query" in topics and "query_toks" not in topics:  # a Retriever raises on None, on blanks and on "note: x"
            asked = topics[topics["query"].fillna("").astype(str).str.strip() != ""]
            asked = _for_terrier(asked) if type(stages(system)[0]).__module__.startswith("pyterrier.") else asked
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
