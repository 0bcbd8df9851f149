"""Users' files, as people and spreadsheets save them. Every command reads and writes through this module."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pandas as pd
import pyterrier as pt
import smart_open

from .core.errors import QPPError, first_line
from .core.frames import require
from .core.storage import PathLike

_ALIASES = {
    "qid": ("qid", "queryid", "topicid", "topic", "id"),
    "query": ("query", "title", "text", "querytext"),
    "docno": ("docno", "docid", "corpusid", "id"),
    "text": ("text", "contents", "content", "body"),
    "term": ("term", "terms", "candidate", "candidates"),
    "label": ("label", "relevance", "rel", "score"),
}
_BLANKS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "-")
_SUMMARIES = ("all", "mean", "average", "total")
_FORMULA = r"""['"\s]*[=+\-@]"""


@contextmanager
def _reading(path: PathLike) -> Iterator[IO[str]]:
    try:
        with smart_open.open(str(path), encoding="utf-8-sig", newline=None) as file:
            yield file
    except QPPError:
        raise
    except UnicodeDecodeError:
        raise QPPError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (OSError, EOFError, ValueError, csv.Error) as error:
        raise QPPError(f"cannot read {path}: {getattr(error, 'strerror', None) or first_line(error)}") from error


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def _named(header: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """Which cell of `header` is each wanted column, under any of its usual names and in any letter case."""
    plain = {_plain(cell): cell for cell in reversed(header)}
    found: dict[str, str] = {}
    for column in wanted:
        if cell := next((plain[a] for a in _ALIASES.get(column, (_plain(column),)) if a in plain), None):
            found.setdefault(cell, column)
    return found


def _records(file: IO[str], path: PathLike) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(file, 1):
        if line.strip():
            try:
                yield dict(json.loads(line, parse_int=str, parse_float=str).items())
            except (json.JSONDecodeError, AttributeError):
                raise QPPError(f"line {number} of {path} is not a JSON object") from None


def _layout(lines: list[str], wanted: Sequence[str], bare: Sequence[str]) -> tuple[int | None, str]:
    """The number of the header line, if there is one, and the separator."""
    for number, line in enumerate(lines[:20]):
        for separator in sorted("\t;,|", key=line.count, reverse=True) + ([r"\s+"] if len(bare) != 1 else []):
            cells = line.split() if separator == r"\s+" else line.split(separator)
            named = _named(cells, wanted).values()
            later = separator == r"\s+" and (len(named) < 2 and any("\t" in other for other in lines))
            if (
                wanted[0] in named
                and not later
                and (len(cells) > 1 or len(bare) == 1)
                and (len(named) > 1 or number == 0 or len(bare) != 1 or not lines[number - 1].strip("\t;, "))
            ):
                return number, separator if len(cells) > 1 else "\t"
    filled = [line for line in lines if line.strip("\t;, ")]
    common = [s for s in "\t;," if sum(s in line for line in filled) > len(filled) / 2]
    return None, common[0] if common else "\t" if len(bare) == 1 else r"\s+"


def read_table(path: PathLike, wanted: Sequence[str], bare: Sequence[str] = ()) -> pd.DataFrame:
    """A TSV, CSV or JSON Lines file as text cells, indexed by line, with the `wanted` columns under those names.

    The first wanted column marks the header, and rows above it are a title. Without a header, the columns are `bare`.
    """
    with _reading(path) as file:
        text = file.read()
        if text.lstrip().startswith("{"):
            table = pd.DataFrame(_records(io.StringIO(text), path), dtype=object).fillna("").astype(str)
            table.index += 1
        else:
            table = _delimited(text, wanted, bare)
    table = table.rename(columns=_named(list(table.columns), wanted))
    table = pd.DataFrame({name: cells.str.strip() for name, cells in table.items()})
    table = table[(table != "").any(axis=1)]
    if table.empty:
        raise QPPError(f"{path} has no rows")
    table.attrs["semicolons"] = ";" in text[:5000]
    return table


def _delimited(text: str, wanted: Sequence[str], bare: Sequence[str]) -> pd.DataFrame:
    lines = text.split("\n", 200)[:200]
    if not text.strip():
        return pd.DataFrame()
    header, separator = _layout(lines, wanted, bare)
    first = header or next(i for i, line in enumerate([*lines, "."]) if line.strip("\t;, "))
    quoted = separator != "\t" or (header is not None and lines[header].startswith('"'))
    options: dict[str, Any] = {"dtype": str, "keep_default_na": False, "skip_blank_lines": False, "header": None}
    options |= {
        "sep": separator,
        "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        "skipinitialspace": quoted,
    }
    body = text.split("\n", first)[-1]
    table = pd.read_csv(io.StringIO(body), **options).fillna("")
    table.index += first + 1
    if header is None:
        table = table.loc[:, (table != "").any()]
        if not bare or len(table.columns) not in (len(bare), len(wanted)):
            raise ValueError(f"it needs a header line that names its columns, with {' and '.join(bare or wanted[:1])}")
        return table.set_axis(list(bare if len(table.columns) == len(bare) else wanted), axis=1)
    names = table.iloc[0].str.strip()
    if names[names != ""].duplicated().any():
        raise ValueError(f"it has two columns named {names[names != ''][names[names != ''].duplicated()].iloc[0]}")
    return table.iloc[1:].set_axis(list(names), axis=1).loc[:, list(names != "")]


def _numbers(table: pd.DataFrame, column: str, path: PathLike, required: bool) -> pd.Series | None:
    """A column as numbers, with decimal points or commas. None for a column of text that is not `required`."""
    cells = table[column].mask(table[column].str.lower().isin(_BLANKS)).dropna().str.replace("\u2212", "-")
    plain = cells.str.removesuffix("%").str.strip().str.replace(",", ".")
    numbers = pd.to_numeric(plain, errors="coerce")
    if not required and len(cells) and cells.str.fullmatch(r"[^A-Za-z]*\d.{0,4}|.*\de[-+]?\d+").mean() < 0.5:
        return None
    commas = cells[cells.str.contains(",")]
    thousands = commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all() and not table.attrs["semicolons"]
    unclear = commas if thousands or cells.str.contains(".", regex=False).any() else commas[:0]
    if len(bad := pd.concat([cells[numbers.isna()], unclear])):
        raise QPPError(
            f"line {bad.index[0]} of {path}: {bad.iloc[0]!r} in the column {column} is not clearly a number; write "
            "numbers with one kind of decimal mark, and no thousands separator"
        )
    exact = plain.astype(float)  # to_numeric may be off in the last digit, which breaks ties
    return exact.where(~cells.str.endswith("%"), exact / 100).reindex(table.index)


def _text(cells: pd.Series) -> pd.Series:
    """Text cells, without the apostrophe that `write_table` puts before a formula."""
    marked = cells[cells.str.startswith("'")]
    return cells.mask(marked.str.match(f"'{_FORMULA}").reindex(cells.index, fill_value=False), marked.str[1:])


def _with_qids(table: pd.DataFrame, path: PathLike, *columns: str) -> pd.DataFrame:
    require(table, str(path), "qid", *columns)
    if (table["qid"] == "").any():
        raise QPPError(f"line {table.index[table['qid'] == ''][0]} of {path} has no qid")
    return table.assign(qid=_text(table["qid"]))


def _head(path: PathLike) -> str:
    with _reading(path) as file:
        return file.read(5000).lstrip()


def read_topics(path: PathLike, field: str | None = None) -> pd.DataFrame:
    """`qid` and `query` from TREC topics, TSV, CSV or JSON Lines. `field` names another field or column as the query."""
    head = _head(path)
    if head.startswith("<"):
        tag = {"description": "desc", "narrative": "narr"}.get(field or "", field or "title")
        with _reading(path):
            if "<topic" in head:
                topics = pt.io.read_topics(str(path), "trecxml", tags=[field or "query"])
            else:
                topics = pt.io.read_topics(str(path), whitelist=[tag]) if "<num" in head.lower() else pd.DataFrame()
        if topics.empty or not topics["query"].any():
            raise QPPError(f"{path} has no TREC topics with the field {field or 'title'}")
        return topics.assign(query=topics["query"].str.split().str.join(" "))
    table = _with_qids(read_table(path, ["qid", field or "query"], ["qid", field or "query"]), path, field or "query")
    return pd.DataFrame({"qid": table["qid"], "query": _text(table[field or "query"])}).reset_index(drop=True)


def read_values(path: PathLike) -> pd.DataFrame:
    """`qid`, any `query`, and every numeric column of predictions or effectiveness, or of `trec_eval -q` output."""
    if re.match(r"[A-Za-z]\S*[ ]*\t\S+\t[-\d.]+\s", _head(path) + "\n") and re.search(
        r"(?m)^(map|num_\w+|P_\d+|ndcg\w*|recip_rank|recall_\d+|Rprec|bpref)\w*\s", _head(path)
    ):
        with _reading(path) as file:
            table = pd.read_csv(file, sep=r"\s+", names=["measure", "qid", "value"], dtype=str)
        table = table[table["measure"] != "relstring"]
        table.attrs["semicolons"] = False
    else:
        table = read_table(path, ["qid", "query", "measure", "value"])
    table = _with_qids(table[~table["qid"].str.lower().isin(_SUMMARIES)] if "qid" in table else table, path)
    words = [column for column in ("qid", "query", "measure") if column in table]
    numbers = {column: _numbers(table, column, path, False) for column in table.columns.drop(words)}
    columns = {
        **{c: _text(table[c]) for c in words},
        **{c: values for c, values in numbers.items() if values is not None},
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _read_trec(path: PathLike, names: list[str], number: str) -> pd.DataFrame:
    """Runs and qrels: TREC's columns between spaces or, under a header, any table."""
    head = _head(path).split("\n")[:20]
    if any("qid" in _named(re.split(r"[\s,;|:{]+", line), ["qid"]).values() for line in head):
        table = read_table(path, ["qid", "docno", number])
    else:
        with _reading(path) as file:
            table = pd.read_csv(file, sep=r"\s+", header=None, dtype=str, keep_default_na=False, quoting=csv.QUOTE_NONE)
        if len(table.columns) != len(names) or (table.iloc[:, -1] == "").any():
            raise QPPError(f"each line of {path} should have {len(names)} fields: {' '.join(names)}")
        table = table.set_axis(names, axis=1).set_axis(table.index + 1)
        table.attrs["semicolons"] = False
    table = _with_qids(table, path, "docno", number)
    try:
        values: Any = table[number].astype(float)
    except ValueError:
        values = _numbers(table, number, path, True)
    if values.isna().any():
        raise QPPError(f"line {values.index[values.isna()][0]} of {path} has no {number}")
    return table[["qid", "docno"]].assign(**{number: values}).reset_index(drop=True)


def read_run(path: PathLike) -> pd.DataFrame:
    """`qid`, `docno`, `score` and `rank` from a TREC run file."""
    run = _read_trec(path, ["qid", "Q0", "docno", "rank", "score", "tag"], "score")
    if len(twice := run[run.duplicated(["qid", "docno"])]):
        raise QPPError(f"{path} ranks the document {twice['docno'].iloc[0]} twice for qid {twice['qid'].iloc[0]}")
    return pt.model.add_ranks(run)


def read_qrels(path: PathLike) -> pd.DataFrame:
    """`qid`, `docno` and `label` from TREC qrels."""
    return _read_trec(path, ["qid", "iteration", "docno", "label"], "label").astype({"label": int})


def read_candidates(path: PathLike) -> pd.DataFrame:
    """`term` and any `label` (0, 1 or blank), from a table or from a list with a term per line."""
    table = read_table(path, ["term", "label"], ["term"])
    require(table, str(path), "term")
    candidates = pd.DataFrame({"term": _text(table["term"])})
    if "label" in table:
        words = {"true": "1", "yes": "1", "false": "0", "no": "0"}
        table["label"] = table["label"].str.lower().replace(words)
        candidates["label"] = labels = _numbers(table, "label", path, True)
        if len(bad := table["label"][candidates["label"].notna() & ~np.isin(labels, [0, 1])]):  # type: ignore[arg-type]
            raise QPPError(f"line {bad.index[0]} of {path}: a label is 0, 1 or blank, not {bad.iloc[0]!r}")
    return candidates.reset_index(drop=True)


def read_documents(path: PathLike, numbered: bool = True) -> Iterator[dict[str, Any]]:
    """Documents with a `text` and a `docno`, from JSON Lines, CSV or TSV. If `numbered`, a docno may be left out."""
    with _reading(path) as file:
        streamed = _head(path).startswith("{")
        rows = _records(file, path) if streamed else read_table(path, ["text", "docno"], ["text"]).to_dict("records")
        keys: tuple[Any, ...] = ()
        for number, row in enumerate(rows, 1):
            if tuple(row) != keys:
                keys, names = tuple(row), _named(list(map(str, row)), ["text", "docno", "title"])
            doc = {names.get(str(key), str(key)): value for key, value in row.items()}
            for field in ("text",) if numbered else ("text", "docno"):
                if field not in doc:
                    raise QPPError(f"document {number} of {path} has no {field}; its fields are {', '.join(doc)}")
            text = "\n".join(str(part) for part in (doc.get("title"), doc["text"]) if part)
            yield {**doc, "docno": str(doc.get("docno", number)).strip(), "text": text}


def write_table(table: pd.DataFrame, file: IO[str]) -> None:
    """TSV, with numbers in full and NaN blank. Text that a spreadsheet would run gets an apostrophe before it."""
    import orjson

    def as_text(cells: Any) -> list[str]:
        lines = re.sub(r"[\t\r\n]", " ", "\0".join("" if pd.isna(c) else str(c).replace("\0", " ") for c in cells))
        return re.sub(f"(?<![^\0])(?={_FORMULA})", "'", lines).split("\0")

    def as_numbers(block: pd.DataFrame) -> list[str]:  # some twenty times as fast as to_csv
        text = orjson.dumps(np.ascontiguousarray(block.to_numpy()), option=orjson.OPT_SERIALIZE_NUMPY).decode()
        return text[2:-2].replace("null", "").replace(",", "\t").split("]\t[")

    file.write("\t".join(as_text(table.columns)) + "\n")
    kinds = np.array([dtype.kind if isinstance(dtype, np.dtype) else "O" for dtype in table.dtypes])
    groups = np.split(
        np.arange(len(kinds)), np.flatnonzero((kinds[1:] != kinds[:-1]) | ~np.isin(kinds[1:], ["f", "i"])) + 1
    )
    for first in range(0, len(table), 50_000):
        rows = table.iloc[first : first + 50_000]
        parts = [
            as_numbers(rows.iloc[:, g]) if kinds[g[0]] in "fi" else as_text(rows.iloc[:, g[0]].tolist()) for g in groups
        ]
        file.write("\n".join(map("\t".join, zip(*parts, strict=True))) + "\n")
