"""The main job: index, retrieve, predict and evaluate a collection, with every predictor that can run."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyterrier as pt
from ir_measures import AP

from .core.errors import EncoderUnavailable, QPPError, check_choice
from .core.frames import Measure, effectiveness, folds_of, qpp_columns
from .datasets import Collection, load_collection
from .embeddings.table import SpecificityTable, open_source
from .evaluation.correlation import Truth, truth_of
from .index.opening import IndexLike, open_index
from .predictors import post_retrieval as post
from .predictors import pre_retrieval as pre
from .predictors.affinity import Affinity
from .predictors.agreement import Agreement
from .predictors.base import Predictor
from .predictors.learned import regressor
from .predictors.prediction import predict
from .predictors.profiles import TermProfiles
from .predictors.ranker import Ranker
from .predictors.running import distinct, retrieve
from .predictors.specificity import PClarity, Specificity


def default_predictors(
    vectors: Any = None,
    index: IndexLike = None,
    profiles: TermProfiles | None = None,
    results: bool = False,
    text: pt.Transformer | None = None,
    tokeniser: Any = None,
    extra: Sequence[type[Predictor]] = (),
    only: Sequence[str] = (),
) -> list[Predictor]:
    """Every predictor that the given resources allow; post-retrieval ones if there will be `results`.

    Each class in `extra` gets the resources that its constructor names. `only` keeps the classes with those names.
    """
    resources = {"vectors": vectors, "index": index, "profiles": profiles, "text": text, "tokeniser": tokeniser}

    def make(kind: type[Predictor], **options: Any) -> Predictor:
        parameters = inspect.signature(kind).parameters
        given = {name: value for name, value in resources.items() if name in parameters and value is not None}
        try:
            return kind(**given, **options)
        except TypeError as error:
            raise QPPError(f"cannot make {kind.__name__} from what was given: {error}") from error

    chosen = []
    if vectors is not None:
        resources["vectors"] = source = open_source(vectors)
        if isinstance(source, SpecificityTable):
            chosen.append(make(Specificity, **source.settings))
        else:
            chosen += map(make, [Specificity, PClarity])
    direct = index is not None and open_index(index).has_direct
    if index is not None:
        by_term = [pre.IDF, pre.ICTF, pre.SCQ, pre.VAR, pre.PMI, pre.Entropy, *[pre.Coherence] * direct]
        chosen += [make(kind, agg=["avg", "max"]) for kind in by_term] + [make(pre.SCS), make(pre.QueryScope)]
        if not direct:
            warnings.warn("the index has no direct file: skipping the predictors that read documents", stacklevel=2)
    if results:
        chosen += map(make, [post.NQC, post.WIG, post.SMV, post.SigmaMax, post.SigmaX])
        chosen += map(make, [post.RSD, post.Clarity, post.QueryFeedback, post.UEF]) if direct else [post.RSD()]
    if profiles is not None:
        chosen += map(make, [Affinity, Agreement] if results else [Affinity])
    chosen += map(make, extra)
    wanted = [name.strip().lower() for name in only]
    for name in wanted:
        check_choice("with these resources, a predictor", name, [type(one).__name__.lower() for one in chosen])
    return [one for one in chosen if not wanted or type(one).__name__.lower() in wanted]


def _learned(features: pd.DataFrame, truth: pd.Series) -> pd.Series:
    """What `Learned` predicts for each topic, from 5 folds of the judged ones, so never from that topic's judgments."""
    x, y, judged = features.to_numpy(), truth.to_numpy(), np.flatnonzero(truth.notna())
    values = regressor().fit(x[judged], y[judged]).predict(x)
    for held_out in folds_of(len(judged), 5, 0):
        train, test = judged[~held_out], judged[held_out]
        values[test] = regressor().fit(x[train], y[train]).predict(x[test])
    return pd.Series(values, features.index).mask(features.isna().all(axis=1))


def predict_collection(
    collection: Collection,
    vectors: Any = None,
    index: IndexLike = None,
    run: pd.DataFrame | None = None,
    truth: Truth | None = None,
    measure: Measure = AP,
    model: str = "bm25",
    tokeniser: str | None = None,
    extra: Sequence[type[Predictor]] = (),
    verbose: bool = False,
) -> pd.DataFrame:
    """`qid`, `query`, the measure and every `qpp_*` column for a collection: what `specqpp experiment` evaluates.

    Args:
        vectors: by default, trained on the collection, or on `wiki-sample` if its documents are not here.
        index: by default, built from the documents.
        run: the results to predict; by default those of `model`, `"bm25"` or `"ql"`.
        truth: effectiveness per topic, in the place of a run's. With no run, only pre-retrieval predictors apply.
        extra: more predictor classes, as in `default_predictors`.
    """
    topics = distinct(collection.topics)
    vectors = None if vectors is None else open_source(vectors)
    documents = collection.has_docs or (index is None and run is None and truth is None)
    if index is None and documents:
        tokeniser = tokeniser or "english"
        index = collection.index(tokeniser, verbose)
    if run is not None or truth is None:
        run = retrieve(Ranker(index, model, tokeniser=tokeniser) if run is None else run, topics)
    if truth is None and run is not None:
        truth = effectiveness(run, collection.qrels, measure, topics["qid"])
    scores = truth_of(truth, measure)
    if not documents:
        fallback = "; word vectors come from wiki-sample unless you give --vectors" * (vectors is None)
        warnings.warn(
            f"the documents of {collection.name} are not here: skipping what needs them{fallback}", stacklevel=2
        )
    if vectors is None:
        vectors = (collection if documents else load_collection()).vectors(verbose)
    profiles = None
    try:
        profiles = collection.profiles(index, verbose) if documents else None
        _ = profiles and profiles.encoder
    except EncoderUnavailable as error:
        profiles = None
        warnings.warn(f"skipping Affinity and Agreement: {error}", stacklevel=2)
    text = collection.text_loader()
    predictors = default_predictors(vectors, index, profiles, run is not None, text, tokeniser, extra)
    predictions = predict(predictors, topics, run, verbose=verbose)
    predictions.insert(2, str(scores.name), predictions["qid"].map(scores))
    if predictions[scores.name].count() >= 10:
        predictions["qpp_learned"] = _learned(predictions[qpp_columns(predictions)], predictions[scores.name])
    return predictions
