"""The usual recipes that the benchmarks compare with."""

from collections.abc import Iterable
from functools import cache
from itertools import combinations
from math import log
from typing import Any

import networkx as nx
import numpy as np
import pyterrier as pt
from sklearn.cluster import AgglomerativeClustering, KMeans


def usual_specificity(keyed: Any, word: str, epsilon: float) -> list[float]:
    """The 25 metrics of one word by gensim, networkx and scikit-learn."""
    similar = keyed.most_similar(word, topn=1000)
    threshold = epsilon * similar[0][1]
    near, s = zip(*(pair for pair in similar if pair[1] >= threshold), strict=True)
    units, s, raw = np.array([keyed.get_vector(w, norm=True) for w in (word, *near)]), np.array(s), keyed[word]
    total, cosines, graph = units[1:].sum(axis=0), units @ units.T, nx.Graph()
    for a, b in combinations(range(len(units)), 2):
        if a == 0 or cosines[a, b] >= threshold:
            graph.add_edge(a, b, weight=float(cosines[a, b]), length=1 / float(cosines[a, b]))
    weights = [w for _, _, w in graph.edges(data="weight")]
    others = [w for a, _, w in graph.edges(data="weight") if a]
    values = [len(s), s.sum(), np.median(abs(s - np.median(s))), s.var(), s[0], s.sum() / np.linalg.norm(total)]
    values += [np.linalg.norm(total), s.mean(), nx.closeness_centrality(graph, 0, "length")]
    values += [nx.betweenness_centrality(graph)[0], nx.pagerank(graph)[0], log(len(weights) / len(s)), len(weights)]
    values += [sum(weights), np.mean(others or [np.nan]), np.mean(weights), max(weights)]
    if len(s) > 1:
        fit = KMeans(min(4, len(s)), n_init=1, random_state=0).fit(units[1:])
        centres = fit.cluster_centers_ / np.linalg.norm(fit.cluster_centers_, axis=1, keepdims=True)
        between = [a @ b for a, b in combinations(centres, 2)]
        tree = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=1 - threshold)
        values += [
            np.mean(between),
            min(between),
            max(between),
            np.bincount(fit.labels_).var(),
            tree.fit(units[1:]).n_clusters_,
        ]
    return [*values, raw.sum(), abs(raw).sum(), raw.var()]


def usual_classic(index: Any, queries: Iterable[str]) -> list[list[float]]:
    """Average IDF, SCQ, VAR and PMI, and QueryScope, by one Python loop over each distinct term's postings."""
    lexicon, inverted, n = index.getLexicon(), index.getInvertedIndex(), len(index)

    @cache
    def read(term: str) -> tuple[list[float], set[int]]:
        entry = lexicon.getLexiconEntry(term)
        tf = {posting.getId(): posting.getFrequency() for posting in inverted.getPostings(entry)}
        idf, spread = log(n / len(tf)), np.std([(1 + log(f)) * log(1 + n / len(tf)) for f in tf.values()])
        return [idf, (1 + log(entry.getFrequency())) * idf, spread], set(tf)

    values = []
    for query in queries:
        if terms := {term for term in map(pt.terrier.TerrierStemmer.porter.stem, query.split()) if term in lexicon}:
            rows, sets = zip(*map(read, terms), strict=True)
            pmi = [log(n * both / len(a) / len(b)) if (both := len(a & b)) else 0 for a, b in combinations(sets, 2)]
            values.append([*np.mean(rows, axis=0), np.mean(pmi or [np.nan]), -log(len(set().union(*sets)) / n)])
    return values
