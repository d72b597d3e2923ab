import contextlib
import random
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.retrieval import store, vector_ranking
from agent.retrieval.types import Unembedded, Vector
from agent.retrieval.vector_ranking import BinaryIndex


def new_store(file=":memory:"):
    db = sqlite3.connect(file)
    db.executescript(store.SCHEMA)
    return db


@pytest.fixture
def db():
    with contextlib.closing(new_store()) as db:
        yield db


def fill(db, *texts, scope="a", first=1):
    for number, text in enumerate(texts, first):
        store.put(db, number, scope, text)


def found(db, query, scopes=None, **more):
    return [hit.id for hit in store.search(db, query, scopes, **more)]


def embed(db, vectors, model="m"):
    lacking = store.unembedded(db, model, None, len(vectors))
    store.put_vectors(db, lacking, [Vector(model, vectors[one.id]) for one in lacking])


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我家猫咪很能吃", "谁养了猫？"),
        ("她考上了中国科学院大学", "科学院"),
        ("We painted the fences", "Who was painting a fence?"),
        ("换了RTX4060显卡", "ｒｔｘ ４０６０"),
        ("好耶🎉", "🎉"),
        ("ありがとう", "ありがとう"),
        ("是的", "是的"),
        ("半个\ud83d表情", "表情\ud83d"),
        ('it\'s a "quote"; DROP TABLE', "'quote\" OR (drop* --"),
    ],
)
def test_what_a_question_finds(db, text, query):
    fill(db, "你的快递到了吗", text, "What is the weather like?")
    assert found(db, query) == [2]


def test_a_rare_word_outweighs_a_common_one_and_the_newer_wins_a_tie(db):
    fill(db, "火锅 聚餐", *["周末 聚餐"] * 3, "无关")
    assert found(db, "周末火锅") == [1, 4, 3, 2]


def test_neighbours_count_for_less_the_further_they_are(db):
    fill(db, "one", "two", "three", "kayak", "five", "six", "seven")
    assert found(db, "kayak") == [4]
    assert found(db, "kayak", neighbours=(0.5, 0.3)) == [4, 5, 3, 6, 2]
    assert found(db, "kayak", neighbours=(0.5, 0.3), without=[4]) == []


def test_another_scope_shows_neither_in_the_hits_nor_in_their_scores(db):
    fill(db, "周末吃火锅", "火锅太辣")
    before = list(store.search(db, "周末火锅", ["a"], neighbours=(0.5,)))
    fill(db, *["周末加班"] * 30, scope="b", first=3)
    assert list(store.search(db, "周末火锅", ["a"], neighbours=(0.5,))) == before
    assert found(db, "火锅", []) == found(db, "火锅", ["c"]) == []


def test_every_hit_comes_once_and_in_order_however_many_there_are(db):
    fill(db, *("kayak " + "filler " * (number % 7) for number in range(350)))
    hits = [(hit.score, hit.id) for hit in store.search(db, "kayak", None)]
    assert hits == sorted(set(hits), reverse=True) and len(hits) == 350


TEXTS = st.lists(st.sampled_from(["火锅", "猫咪", "cats", "的", "！", "42"]), max_size=4).map(" ".join)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 5), st.sampled_from("ab"), st.none() | TEXTS)), TEXTS)
def test_replacing_and_removing_leave_what_a_fresh_store_would_hold(changes, query):
    with contextlib.closing(new_store()) as changed, contextlib.closing(new_store()) as fresh:
        for number, scope, text in changes:
            store.remove(changed, [number]) if text is None else store.put(changed, number, scope, text)
        for number, scope, text in {change[0]: change for change in changes}.values():
            if text is not None:
                store.put(fresh, number, scope, text)
        assert list(store.search(changed, query, ["a"])) == list(store.search(fresh, query, ["a"]))


def test_meaning_finds_what_words_miss_and_both_together_come_first(db):
    fill(db, "宠物 用品", "小橘", "宠物 医院", "显卡")
    embed(db, {1: [0, 1, 0], 2: [1, 0, 0], 3: [1, 0.2, 0], 4: [0, 0, 1]})
    assert set(found(db, "宠物")) == {1, 3}
    fused = found(db, "宠物", vector=Vector("m", [1, 0, 0]))
    assert fused[0] == 3 and set(fused) == {1, 2, 3}


@pytest.mark.parametrize("vector", [Vector("other", [1, 0]), Vector("m", [1, 0, 0]), Vector("m", [0, 0])])
def test_a_vector_that_cannot_be_compared_changes_nothing(db, vector):
    fill(db, "宠物", "小橘")
    embed(db, {1: [0, 1], 2: [1, 0]})
    assert found(db, "宠物", vector=vector) == [1]


def test_the_nearest_is_found_among_more_than_are_compared_in_full(db):
    rng, count = random.Random(1), vector_ranking.CANDIDATES * 6
    vectors = {number: [rng.gauss(0, 1) for _ in range(96)] for number in range(1, count + 1)}
    fill(db, *["x"] * count)
    embed(db, vectors)
    for wanted in (1, 777, count):
        near = Vector("m", [value + rng.gauss(0, 0.7) for value in vectors[wanted]])
        assert next(store.search(db, "unrelated", None, near)).id == wanted


def test_a_vector_lasts_as_long_as_its_text_and_its_model(db):
    fill(db, "same", "old")
    embed(db, {1: [1], 2: [1]})
    fill(db, "same", "new")
    assert [one.text for one in store.unembedded(db, "m", None, 9)] == ["new"]
    assert len(store.unembedded(db, "a", None, 9)) == len(store.unembedded(db, "z", None, 9)) == 2


def test_a_long_question_keeps_its_whole_words_and_a_very_long_one_both_ends(db):
    fill(db, "护照在抽屉里", "passport", "visa", "签证")
    story = (
        "事情是这样的，上个星期我们部门组织大家一起去云南大理旅游，回来以后整理行李箱、收拾房间、打扫卫生，"
        "忙了整整两天，现在准备办理日本签证，却突然找不到证件了，之前群里好像聊过，护照放哪了"
    )
    assert set(found(db, story)) == {1, 4}
    assert set(found(db, f"visa {' '.join(map(str, range(200)))} passport")) == {2, 3}


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(1, 6), st.sampled_from("ab"), st.sampled_from(["m", "other", None]))))
def test_signs_that_are_kept_between_searches_find_what_the_file_holds(changes):
    signs = BinaryIndex()
    with contextlib.closing(new_store()) as db:
        for number, scope, model in changes:
            store.remove(db, [number])
            if model:
                store.put(db, number, scope, "x")
                stored = [Unembedded(number, scope, "x")], [Vector(model, [1, number / 9])]
                store.put_vectors(db, *stored)
                signs.add(*stored)
            asked = (db, "y", ["a"], Vector(model or "m", [1, 0]))
            assert list(store.search(*asked, index=signs)) == list(store.search(*asked))


def test_a_common_character_is_left_out_only_for_a_word_that_was_found(db, monkeypatch):
    monkeypatch.setattr("agent.retrieval.bm25.COMMON_DOCUMENTS", 1)
    fill(db, "显卡", "打卡", "卡片")
    assert found(db, "显卡") == [1]
    assert sorted(found(db, "卡")) == sorted(found(db, "饭卡")) == [1, 2, 3]
