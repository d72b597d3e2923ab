"""Floors a little under the manual's figures."""

from agent.abilities.recall.layout import NEIGHBOURS
from benchmarks import knowledge_set
from benchmarks.recall_sets import chinese, found_shares


def test_the_speaker_and_the_neighbours_each_lift_recall_on_the_chinese_set():
    plain, named, whole = (
        found_shares([chinese()], *variant)[10] for variant in ((False, ()), (True, ()), (True, NEIGHBOURS))
    )
    assert plain + 0.1 < named < whole - 0.1 and whole >= 0.72


def test_the_handbook_is_cited_where_it_has_an_answer_and_seldom_where_not(tmp_path):
    score = knowledge_set.score(tmp_path)
    assert score.first / score.answerable >= 0.7 and score.declined / score.unanswerable >= 0.8
