import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pyterrier as pt
import pytest
from conftest import frame
from ir_measures import AP, nDCG
from matplotlib.axes import Axes
from scipy.stats import kendalltau
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

import pyterrier_specqpp as qpp


def test_predict_gives_one_row_per_topic_in_order(index, bm25):
    topics = frame("steel", "zzqx", None, "note: tides", "  ", "?", "coral").assign(qid=[9, 3, 1, 4, 8, 2, 7])
    table = qpp.predict([qpp.NQC(index), qpp.IDF(index), bm25 >> qpp.WIG()], topics, bm25)
    assert table["qpp_wig"].notna().tolist() == [1, 0, 0, 1, 0, 0, 1]
    table = qpp.predict([qpp.NQC(index), qpp.IDF(index)], topics, bm25)
    assert table["qid"].tolist() == list("9314827") and table["query"].equals(topics["query"])
    assert table["qpp_nqc"].notna().tolist() == table["qpp_avg_idf"].notna().tolist() == [1, 0, 0, 1, 0, 0, 1]
    with pytest.raises(qpp.QPPError, match="system="):
        qpp.predict(qpp.NQC(), topics)


def test_colliding_columns_are_told_apart(index, topics, run):
    predictors = [qpp.NQC(k=10), qpp.NQC(k=20), qpp.IDF(index, ["avg", "max"]), qpp.IDF(index)]
    table = qpp.predict(predictors, topics, run)
    assert list(table.columns[2:]) == ["qpp_nqc_k10", "qpp_nqc_k20", "qpp_avg_idf_1", "qpp_max_idf", "qpp_avg_idf_2"]
    assert table["qpp_nqc_k20"].equals(qpp.predict(predictors[1], topics, run)["qpp_nqc"])


def test_experiment_equals_scipy_on_pt_experiments_values(index, bm25, run, topics, qrels):
    predictors = [qpp.IDF(index), qpp.NQC(index), qpp.Entropy(index)]
    table = qpp.Experiment(predictors, topics, qrels, [AP], system=bm25)
    per_query = pt.Experiment([bm25], topics, qrels, [AP], perquery=True)
    predictions, truth = qpp.predict(predictors, topics, bm25), per_query.set_index("qid")["value"][topics["qid"]]
    assert table["kendall"].tolist() == pytest.approx(
        [kendalltau(predictions[name], truth)[0] for name in table["name"]]
    )
    assert (table["kendall"] * np.where(table["name"] == "qpp_avg_entropy", -1, 1)).is_monotonic_decreasing
    assert table.equals(qpp.correlate(predictions, per_query))
    assert table.equals(qpp.Experiment(predictors, topics, qrels, "map", system=run[["qid", "docno", "score"]]))
    named = qpp.Experiment(predictors, topics, qrels, [AP], bm25, names=["a", "b", "c"], round=2, baseline=0)
    assert named["smare"].tolist() == table["smare"].round(2).tolist()
    assert named["kendall_p"].isna().tolist() == (named["name"] == "a").tolist()
    long = qpp.Experiment(predictors, topics, qrels, [AP], bm25, perquery=True)
    assert long.groupby("name")["sare"].mean()[table["name"]].tolist() == pytest.approx(table["smare"].tolist())


def test_several_systems_measures_and_topic_sets(index, bm25, topics, qrels):
    systems, sets = {"BM25": bm25, "QL": qpp.Ranker(index, "ql")}, {"early": range(1, 11)}
    table = qpp.Experiment([qpp.NQC()], topics, qrels, [AP, nDCG @ 10], systems, topic_sets=sets)
    assert list(table.columns[:4]) == ["system", "measure", "topics", "name"] and table["n"].tolist() == [36, 10] * 4
    alone = qpp.Experiment([qpp.NQC()], topics[:10], qrels, [nDCG @ 10], systems["QL"])
    assert table["kendall"].iloc[-1] == alone["kendall"].item()
    assert qpp.Experiment([qpp.NQC()], topics, qrels, system=[bm25, bm25])["system"].nunique() == 2


def test_unjudged_topics_go_and_unanswered_ones_score_zero():
    qrels = pd.DataFrame({"qid": [1, 2], "docno": "a", "label": 1})
    run = pd.DataFrame({"qid": ["1", "3"], "docno": "a", "score": 1.0})
    assert qpp.effectiveness(run, qrels, AP, ["1", "2", "3"]).to_dict() == {"1": 1, "2": 0}
    with pytest.raises(qpp.QPPError, match="no qid in common"):
        qpp.effectiveness(run.assign(qid="x"), qrels)
    with pytest.raises(qpp.QPPError, match="not a measure"):
        qpp.effectiveness(run, qrels, "goodness")


def test_learned_equals_scikit_learn(index, bm25, topics, qrels, run):
    features, train = qpp.IDF(index) >> qpp.SCQ(index), topics[:24]
    x, y = features(topics).filter(like="qpp_"), qpp.effectiveness(run, qrels)[train["qid"]]
    expected = LinearRegression().fit(x[:24], y).predict(x)
    before, after = (
        features >> qpp.Learned(LinearRegression(), system=bm25),
        bm25 >> features >> qpp.Learned(LinearRegression()),
    )
    for pipe in (before, after):
        with pytest.raises(qpp.QPPError, match="fit"):
            pipe(topics)
        pipe.fit(train, qrels)
        assert np.allclose(qpp.predict(pipe, topics)["qpp_learned"], expected)


def test_to_features_feeds_pt_ltr(index, bm25, topics, qrels):
    features = (
        qpp.PMI(index)
        >> bm25 % 10
        >> qpp.NQC()
        >> pt.apply.doc_features(lambda row: np.array([row["score"]]))
        >> qpp.to_features(fill=0)
    )
    row = features(frame("coral")).iloc[0]
    assert row["features"].tolist() == [row["score"], 0, row["qpp_nqc"]]
    ranker = features >> pt.ltr.apply_learned_model(RandomForestRegressor(5, random_state=0))
    ranker.fit(topics, qrels)
    assert len(ranker(topics)) == 10 * len(topics)


def noise(columns):
    values = np.random.default_rng(0).random((20, columns + 1))
    table = pd.DataFrame(values, columns=["AP", *(f"p{i}" for i in range(columns))])
    return table.assign(qid=range(20), query="<b>x</b> =1+1")


@pytest.mark.parametrize("columns", [1, 3])
def test_the_report_is_one_page_where_text_stays_text(columns, tmp_path):
    data, tags = noise(columns).rename(columns={"p0": "<script>$a_{$"}).assign(flat=1.0), []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)))

    page = qpp.report(data, data, tmp_path / "report.html")
    Page().feed(page)
    assert page == (tmp_path / "report.html").read_text() and "&lt;b&gt;x&lt;/b&gt; =1+1" in page
    assert not {"b", "script", "link"} & {tag for tag, _ in tags}
    assert [attributes["src"][:14] for tag, attributes in tags if tag == "img"] == ["data:image/png"] * (columns + 3)


def test_plots_return_axes_with_the_data(vectors):
    data = noise(3)
    table = qpp.correlate(data, data)
    assert qpp.plot.intervals(table).lines[0].get_xdata().tolist() == table["kendall"].tolist()
    assert sorted(qpp.plot.scatter(data, data, "p1").lines[0].get_ydata()) == sorted(data["AP"])
    assert np.diag(qpp.plot.heatmap(data).images[0].get_array()).tolist() == [1] * 4
    ax = qpp.plot.ego_network(vectors, "coral")
    assert isinstance(ax, Axes) and {text.get_text() for text in ax.texts} == set(vectors.ego_network("coral"))


def test_exports():
    table = pd.DataFrame(
        {"name": ["50% a_b | <i>\\x"], "kendall": 0.5, "kendall_low": -0.0001, "kendall_high": 0.75, "kendall_p": 1e-9}
    )
    assert (
        r"50\% a\_b \textbar{} \textless{}i\textgreater{}\textbackslash{}x & 0.500 [0.000, 0.750] & \textless{}0.001 \\"
        in qpp.to_latex(table)
    )
    header, _, row = qpp.to_markdown(table).splitlines()
    assert header == "| name | kendall | kendall_p |" and len(re.findall(r"(?<!\\)\|", row)) == 4 and r"\<i>" in row
