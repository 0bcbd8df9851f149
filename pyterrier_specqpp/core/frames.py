"""Topics, runs and judgments as frames: qids as text, and effectiveness per topic."""

from typing import Any

import ir_measures
import numpy as np
import pandas as pd
import pyterrier as pt

from .arrays import Array
from .errors import QPPError, first_line

Measure = Any  # an ir_measures measure, or its name there or in trec_eval


def require(frame: pd.DataFrame, what: str, *columns: str) -> None:
    """Refuse a frame that lacks one of `columns`."""
    for column in columns:
        if column not in frame.columns:
            raise QPPError(f"no {column!r} column in {what}; the columns are {', '.join(map(str, frame.columns))}")


def as_text(ids: pd.Series) -> Array:
    """Identifiers as strings, so that 7, 7.0 and "7" are the same one."""
    values = ids.to_numpy(dtype=object)
    if pd.isna(values).any():
        raise QPPError(f"a row has no {ids.name}")
    if isinstance(ids.dtype, pd.StringDtype):
        return values
    return np.array([str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values], dtype=object)


def with_text_ids(frame: pd.DataFrame, what: str, *columns: str) -> pd.DataFrame:
    """`frame` with `qid` and any `docno` as text, under PyTerrier's names. It must have `columns` too."""
    names = {"query_id": "qid", "doc_id": "docno", "relevance": "label"}
    frame = frame.rename(columns={old: new for old, new in names.items() if new not in frame.columns})
    require(frame, what, "qid", *columns)
    ids = [column for column in ("qid", "docno") if column in frame.columns]
    return frame.assign(**{c: pd.Series(as_text(frame[c]), index=frame.index, dtype=str) for c in ids})


def qpp_columns(frame: pd.DataFrame) -> list[str]:
    """The names of the columns that predictors added."""
    return [column for column in frame.columns if str(column).startswith("qpp_")]


def parse_measure(measure: Measure) -> Measure:
    """The ir_measures measure for a name such as `AP(rel=2)`, `nDCG@10` or `map`."""
    if not isinstance(measure, str):
        return measure
    try:
        parsed = ir_measures.parse_measure(measure)
        parsed.validate_params()
        return parsed
    except (NameError, ValueError, KeyError, AssertionError, SyntaxError):
        try:
            (parsed,) = ir_measures.parse_trec_measure(measure)
            return parsed
        except (ValueError, KeyError):
            raise QPPError(f"{measure!r} is not a measure: try AP, 'AP(rel=2)', nDCG@10, P@10 or RR") from None


def effectiveness(run: pd.DataFrame, qrels: pd.DataFrame, measure: Measure = "AP", qids: Any = None) -> pd.Series:
    """`measure` for each judged topic, or each judged one among `qids`, indexed by qid. No results score 0."""
    measure = parse_measure(measure)
    run = with_text_ids(run, "the run", "docno", "score")
    qrels = with_text_ids(qrels, "the qrels", "docno", "label")
    judged = pd.Index(qrels["qid"].unique())
    if qids is not None:
        wanted = pd.Index(qids).unique()
        judged = wanted[wanted.isin(judged)]
    if judged.empty or (len(run) and not run["qid"].isin(qrels["qid"]).any()):
        raise QPPError("the topics, the run and the qrels have no qid in common (qids are compared as text)")
    qrels = qrels.loc[qrels["qid"].isin(judged), ["qid", "docno", "label"]].astype({"label": int})
    run = run.loc[run["qid"].isin(judged), ["qid", "docno", "score"]].astype({"score": float})
    names = {"qid": "query_id", "docno": "doc_id", "label": "relevance"}
    try:
        metrics = ir_measures.iter_calc([measure], qrels.rename(columns=names), run.rename(columns=names))
        values = {metric.query_id: metric.value for metric in metrics}
    except ValueError as error:
        raise QPPError(f"cannot compute {measure}: {first_line(error)}") from error
    return pd.Series(values, dtype=float, name=str(measure)).reindex(judged, fill_value=0.0).rename_axis("qid")


def stages(transformer: pt.Transformer) -> list[pt.Transformer]:
    """The transformers that `>>` joined, or the transformer alone."""
    return list(transformer) if isinstance(transformer, pt.Compose) else [transformer]


def folds_of(n: int, folds: int | str, seed: int) -> Array:
    """A row per split, true for its held-out topics: `folds` folds, or `"30x2"` for 30 repeats of 2."""
    repeats, _, k = str(folds).rpartition("x")
    if not (k.isdecimal() and (repeats or "1").isdecimal() and 2 <= int(k) <= n and int(repeats or 1)):
        raise QPPError(f"folds must be a number from 2 to the {n} topics, or like '30x2', not {folds!r}")
    random = np.random.default_rng(seed)
    splits = [random.permutation(n) % int(k) == np.arange(int(k))[:, None] for _ in range(int(repeats or 1))]
    return np.concatenate(splits)
