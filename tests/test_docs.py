"""The manual's examples and the lab run, and its links lead somewhere."""

import re
from pathlib import Path

import nbformat
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "experiments/README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(example, names)
    pyplot.close("all")
    assert "qpp" in names


def test_links_and_tables():
    for page in PAGES:
        text = page.read_text("utf-8")
        assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
        assert "-->\n<!-- end" not in text, f"{page.name} has an empty table"


def test_the_lab_runs(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    lab = nbformat.read(ROOT / "docs/lab.ipynb", as_version=4)
    NotebookClient(lab, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in lab.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 4 and "oracle" in shown[-1]["text/plain"]
