"""Query performance prediction for PyTerrier."""

from . import terms
from .core.errors import QPPError
from .core.frames import effectiveness
from .datasets import Collection, load_collection
from .embeddings.encoder import Encoder
from .embeddings.hierarchy import category_paths, path_taus
from .embeddings.metrics import METRICS
from .embeddings.table import SpecificityTable
from .embeddings.vectors import WordVectors
from .evaluation import plots as plot
from .evaluation.correlation import correlate
from .evaluation.experiment import Experiment
from .evaluation.explanation import explain
from .evaluation.export import to_latex, to_markdown
from .evaluation.reporting import report
from .evaluation.selective import SelectiveExperiment
from .evaluation.tuning import Tuning, tune
from .files import read_documents, read_qrels, read_run, read_topics, read_values
from .job import default_predictors, predict_collection
from .predictors.affinity import Affinity
from .predictors.agreement import Agreement
from .predictors.base import IndexPredictor, Predictor
from .predictors.expansion import ClarityExpansion
from .predictors.learned import Learned, to_features
from .predictors.learned_specificity import LearnedSpecificity
from .predictors.post_retrieval import NQC, RSD, SMV, UEF, WIG, Clarity, QueryFeedback, SigmaMax, SigmaX
from .predictors.pre_retrieval import ICTF, IDF, PMI, SCQ, SCS, VAR, Coherence, Entropy, QueryScope
from .predictors.prediction import predict
from .predictors.profiles import TermProfiles
from .predictors.queries import Query
from .predictors.ranker import Ranker
from .predictors.selective import Selective
from .predictors.specificity import PClarity, Specificity

__version__ = "0.1.0"

__all__ = [
    "ICTF",
    "IDF",
    "METRICS",
    "NQC",
    "PMI",
    "RSD",
    "SCQ",
    "SCS",
    "SMV",
    "UEF",
    "VAR",
    "WIG",
    "Affinity",
    "Agreement",
    "Clarity",
    "ClarityExpansion",
    "Coherence",
    "Collection",
    "Encoder",
    "Entropy",
    "Experiment",
    "IndexPredictor",
    "Learned",
    "LearnedSpecificity",
    "PClarity",
    "Predictor",
    "QPPError",
    "Query",
    "QueryFeedback",
    "QueryScope",
    "Ranker",
    "Selective",
    "SelectiveExperiment",
    "SigmaMax",
    "SigmaX",
    "Specificity",
    "SpecificityTable",
    "TermProfiles",
    "Tuning",
    "WordVectors",
    "category_paths",
    "correlate",
    "default_predictors",
    "effectiveness",
    "explain",
    "load_collection",
    "path_taus",
    "plot",
    "predict",
    "predict_collection",
    "read_documents",
    "read_qrels",
    "read_run",
    "read_topics",
    "read_values",
    "report",
    "terms",
    "to_features",
    "to_latex",
    "to_markdown",
    "tune",
]
