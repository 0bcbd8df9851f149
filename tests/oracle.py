"""The classic predictors as plain loops over Terrier's postings."""

import itertools
from collections import Counter, defaultdict
from math import exp, log, sqrt
from statistics import mean, pstdev, pvariance

import numpy as np


class Oracle:
    def __init__(self, *shards):
        self.postings, self.docs, self.n = defaultdict(dict), defaultdict(dict), 0
        for shard in shards:
            for entry in shard.getLexicon():
                for posting in shard.getInvertedIndex().getPostings(entry.getValue()):
                    docid, term = self.n + posting.getId(), entry.getKey()
                    self.postings[term][docid] = self.docs[docid][term] = posting.getFrequency()
            self.n += shard.getCollectionStatistics().getNumberOfDocuments()
        self.length = {docid: sum(doc.values()) for docid, doc in self.docs.items()}
        self.cf = {term: sum(own.values()) for term, own in self.postings.items()}
        self.p = {term: cf / sum(self.length.values()) for term, cf in self.cf.items()}
        self.idf = {term: log(self.n / len(own)) for term, own in self.postings.items()}

    def cosine(self, a, b):
        x, y = ({w: tf * self.idf[w] for w, tf in self.docs[d].items()} for d in (a, b))
        return sum(x[w] * y.get(w, 0) for w in x) / sqrt(
            sum(v * v for v in x.values()) * sum(v * v for v in y.values())
        )

    def term(self, w):
        own, idf = self.postings[w], self.idf[w]
        return {
            "idf": idf,
            "ictf": -log(self.p[w]),
            "scq": (1 + log(self.cf[w])) * idf,
            "var": pstdev((1 + log(tf)) * log(1 + self.n / len(own)) for tf in own.values()),
            "var_thesis": pvariance(log(1 + tf) * idf / self.length[d] for d, tf in own.items()),
            "entropy": -sum(tf / self.cf[w] * log(tf / self.cf[w]) for tf in own.values()) / log(self.n),
            "coherence": np.mean([self.cosine(a, b) for a, b in itertools.combinations(own, 2)] or [np.nan]),
        }

    def pmi(self, a, b):
        both = len(self.postings[a].keys() & self.postings[b].keys())
        return log(self.n * both / len(self.postings[a]) / len(self.postings[b])) if both else 0

    def pre(self, terms):
        rows = [self.term(w) for w in terms]
        lists = {name: [row[name] for row in rows if row[name] == row[name]] for name in rows[0]}
        lists["pmi"] = [self.pmi(a, b) for a, b in itertools.combinations(set(terms), 2)]
        aggregates = {"avg": mean, "max": max, "min": min, "sum": sum}
        found = {
            f"qpp_{agg}_{name}": f(v) if v else np.nan for name, v in lists.items() for agg, f in aggregates.items()
        }
        found["qpp_scs"] = sum(c / len(terms) * log(c / len(terms) / self.p[w]) for w, c in Counter(terms).items())
        found["qpp_queryscope"] = -log(len({d for w in terms for d in self.postings[w]}) / self.n)
        return found

    def log_p(self, w, d):
        return log((self.docs[d].get(w, 0) + 1000 * self.p[w]) / (self.length[d] + 1000))

    def ql(self, terms, d):
        return sum(self.log_p(w, d) for w in terms)

    def relevance_model(self, terms, docids):
        weights, model = [exp(self.ql(terms, d)) for d in docids], Counter()
        for d, weight in zip(docids, weights):
            for w, tf in self.docs[d].items():
                model[w] += weight / sum(weights) * tf / self.length[d]
        return model

    def contributions(self, terms, docids):
        return Counter({w: r * log(r / self.p[w]) for w, r in self.relevance_model(terms, docids).items()})

    def clarity(self, terms, docids):
        model = self.relevance_model(terms, docids)
        best = sorted(model, key=lambda w: (-round(model[w], 14), self.p[w]))[:100]
        total = sum(model[w] for w in best)
        return sum(model[w] / total * log(model[w] / total / self.p[w]) for w in best)
