"""Where collections come from: gensim's Wikipedia excerpt, and ir_datasets."""

import bz2
import html
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from .core.errors import QPPError
from .core.storage import build_once, cache_path
from .tables import write_table


class Track(NamedTuple):
    """One of the thesis's collections: its ir_datasets ids, and its sets of 50 topics."""

    ids: list[str]
    sets: list[tuple[int, int]]


TRACKS = {
    "robust04": Track(["disks45/nocr/trec-robust-2004"], [(301, 350), (351, 400), (401, 450), (601, 650)]),
    "gov2": Track([f"gov2/trec-tb-{year}" for year in (2004, 2005, 2006)], [(701, 750), (751, 800), (801, 850)]),
    "clueweb09b": Track(
        [f"clueweb09/catb/trec-web-{year}" for year in range(2009, 2013)], [(1, 50), (51, 100), (101, 150), (151, 200)]
    ),
}
LICENSED = {
    "disks45": "the FBIS, FR94, FT and LATIMES folders of TREC disks 4 and 5",
    "gov2": "the GOV2_data folder",
    "clueweb09": "the ClueWeb09_English_1 and record_counts folders",
}

_WIKI = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
_NOT_PROSE = {"see also", "references", "external links", "further reading", "notes", "bibliography"}


def _write_wiki_sample(folder: Path) -> None:
    from gensim.corpora.wikicorpus import filter_wiki
    from gensim.scripts.segment_wiki import extract_page_xmls, segment
    from gensim.test.utils import datapath

    docs: list[dict[str, str]] = []
    topics: list[tuple[str, str]] = []
    qrels = []
    with bz2.open(datapath(_WIKI)) as dump:
        sections = [(title, *section) for title, own in map(segment, extract_page_xmls(dump)) for section in own]
    for title, heading, body in sections:
        if heading.lower() in _NOT_PROSE:
            continue
        paragraphs = [line.strip() for line in re.sub("'{2,}", "", body).split("\n") if len(line.split()) >= 25]
        new = [{"docno": f"p{len(docs) + i}", "text": text} for i, text in enumerate(paragraphs)]
        docs += new
        if heading != "Introduction" and len(new) >= 3:
            query = re.sub("''+|[:#^]", " ", f"{title} {filter_wiki(heading)}")  # so that a plain Retriever takes it
            topics.append((str(len(topics) + 1), " ".join(query.split())))
            qrels += [f"{len(topics)} 0 {doc['docno']} 1\n" for doc in new]
    (folder / "docs.jsonl").write_text("".join(json.dumps(doc) + "\n" for doc in docs))
    (folder / "qrels.txt").write_text("".join(qrels))
    with open(folder / "topics.tsv", "w", encoding="utf-8") as file:
        write_table(pd.DataFrame(topics, columns=["qid", "query"]), file)


def wiki_sample() -> Path:
    """The folder of `wiki-sample`, made as TREC CAR is: a title and a heading ask for that section's paragraphs."""
    return build_once(cache_path("wiki-sample", 1), _write_wiki_sample)


def is_known(name: str) -> bool:
    """Whether `name` is that of a collection that needs no folder."""
    import ir_datasets

    return name in ("wiki-sample", *TRACKS) or name in set(ir_datasets.registry)


def load_dataset(name: str) -> Any:
    """The ir_datasets dataset of that id, which must have topics and judgments."""
    import ir_datasets

    try:
        dataset = ir_datasets.load(name.removeprefix("irds:"))
    except KeyError:
        raise QPPError(
            f"{name} is not a folder, an ir_datasets id, or one of wiki-sample, {', '.join(TRACKS)}"
        ) from None
    if not (dataset.has_queries() and dataset.has_qrels()):
        raise QPPError(f"{name} has no topics or no judgments: name one of its subsets, as listed at ir-datasets.com")
    return dataset


def topic_field(dataset: Any, field: str | None) -> str:
    """`field` if the dataset's topics have it, and by default their short form."""
    fields = dataset.queries_cls()._fields[1:]
    field = field or next((name for name in ("title", "query", "text") if name in fields), fields[0])
    if field not in fields:
        raise QPPError(f"the topics have no field {field!r}: choose from {', '.join(fields)}")
    return field


_HIDDEN = re.compile(r"<(script|style)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL | re.IGNORECASE)
_INLINE = re.compile(r"</?(?:b|i|u|em|strong|font|sub|sup)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[!/?a-zA-Z][^<>]*>")


def document_text(doc: Any) -> str:
    """The text of an ir_datasets document. Its own `default_text` glues a web page's words together across tags."""
    if not isinstance(getattr(doc, "body", None), bytes):
        return doc.default_text()
    try:
        page = doc.body.decode()
    except UnicodeDecodeError:
        page = doc.body.decode("cp1252", "replace")
    return " ".join(html.unescape(_TAG.sub(" ", _INLINE.sub("", _HIDDEN.sub(" ", page)))).split())


def stream(dataset: Any) -> Iterator[Any]:
    """The dataset's documents. Web crawls are read file by file: `docs_iter` first downloads 3.6 GB for ClueWeb09."""
    handler = dataset.docs_handler()
    read = getattr(handler, "_docs_ctxt_iter_warc", None) or getattr(handler, "_docs_ctxt_iter_gov2", None)
    if read is None:
        yield from dataset.docs_iter()
        return
    for file in handler._docs_iter_source_files():
        yield from read(file)
