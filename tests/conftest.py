import os
import random

import numpy as np
import pandas as pd
import pyterrier as pt
import pytest

import pyterrier_specqpp as qpp

THEMES = [
    "coral reefs turtles swimming lagoon tides diving fish ocean waves island sand",
    "steel furnace iron factory workers export price tariff mill coal smoke engine",
    "king speech crown palace queen throne royal castle army treaty court law",
    "masks covid virus vaccine hospital doctor fever patient nurse cough trial dose",
    "java compiler program memory thread code syntax library debug server array loop",
    "single song album guitar chart singer concert note melody drum band piano",
]
THEMES = [theme.split() for theme in THEMES]
FILLER = [f"{a}{b}{c}" for a in "bdfgklmp" for b in ("ak", "ol", "um") for c in ("ib", "ot", "un", "ax")]
WORDS = [word for theme in THEMES for word in theme] + FILLER


def hashed_encoder(texts):
    """A user's own encoder: the sum of a seeded vector per word."""
    import zlib

    def vector(word):
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=32)

    return np.array([sum(map(vector, text.lower().split()), vector("")) for text in texts])


def frame(*queries):
    return pd.DataFrame({"qid": [str(i + 1) for i in range(len(queries))], "query": list(queries)})


def build_index(path, docs, **options):
    return pt.terrier.IndexFactory.of(pt.IterDictIndexer(str(path), **options).index(docs))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SPECQPP_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["MPLBACKEND"] = "agg"
    os.environ["PT_TEST_TRANSFORMER_REPORTS"] = "0"
    pt.documentation._cached_objects_inv = {}  # PyTerrier's own transformers would fetch their help links


@pytest.fixture(scope="session")
def docs():
    draw, made = random.Random(0), []
    for i in range(300):
        own, other = draw.sample(THEMES[i % 6], 3), draw.choice(THEMES)
        words = draw.choices(own, k=draw.randint(3, 9)) + draw.choices(other, k=2)
        words += draw.choices(FILLER, [1 / (r + 3) for r in range(len(FILLER))], k=draw.randint(3, 25))
        made.append({"docno": f"d{i}", "title": own[0], "text": "the " + " ".join(words) + " of"})
    return made


@pytest.fixture(scope="session")
def topics():
    draw = random.Random(1)
    return frame("coral reefs", *(" ".join(draw.sample(THEMES[i % 6], 2 + i % 3)) for i in range(1, 36)))


@pytest.fixture(scope="session")
def qrels(docs, topics):
    rows = [
        (qid, doc["docno"], 1 + j % 2)
        for i, (qid, query) in enumerate(topics.to_numpy())
        for j, doc in enumerate(docs[i % 6 :: 6])
        if query.split()[0] in doc["text"].split() or j % 17 == i % 17
    ]
    return pd.DataFrame(rows, columns=["qid", "docno", "label"])


@pytest.fixture(scope="session")
def index(docs, tmp_path_factory):
    index = pt.terrier.TerrierIndex(tmp_path_factory.mktemp("index"))
    index.indexer().index(docs)
    return index


@pytest.fixture(scope="session")
def bm25(index):
    return index.bm25()


@pytest.fixture(scope="session")
def run(bm25, topics):
    return bm25(topics)


@pytest.fixture(scope="session")
def matrix():
    draw = np.random.default_rng(0)
    return (draw.normal(size=(14, 16))[np.arange(len(WORDS)) // 12] + 0.8 * draw.normal(size=(len(WORDS), 16))).astype(
        "f4"
    )


@pytest.fixture(scope="session")
def vectors(matrix):
    return qpp.WordVectors.from_arrays(WORDS, matrix)


@pytest.fixture(scope="session")
def vector_file(matrix, tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "words.vec"
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, matrix)))
    return path


@pytest.fixture(scope="session")
def profiles(index, docs, tmp_path_factory):
    return qpp.TermProfiles.build(tmp_path_factory.mktemp("profiles"), index, docs)


@pytest.fixture(scope="session")
def folder(docs, topics, qrels, tmp_path_factory):
    path = tmp_path_factory.mktemp("collection")
    pd.DataFrame(docs)[["docno", "text"]].to_json(path / "docs.jsonl", orient="records", lines=True)
    topics.to_csv(path / "topics.tsv", sep="\t", index=False)
    (path / "qrels.txt").write_text("".join(f"{q} 0 {d} {label}\n" for q, d, label in qrels.to_numpy()))
    return path


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its table or, for a failure, its one line."""
    import io

    from pyterrier_specqpp.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        capsys.readouterr()
        code = main(list(map(str, arguments)))
        out, call.err = capsys.readouterr()
        assert code == status, call.err
        if status:
            assert out == "" and len(call.err.strip().splitlines()) == 1
            return call.err
        return pd.read_csv(io.StringIO(out), sep="\t", dtype={"qid": str}, quoting=3)

    return call
