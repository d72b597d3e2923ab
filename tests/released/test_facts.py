"""The comparison with a release fails for each kind of break, and passes additions."""

from typing import Literal

import pytest
from pydantic import BaseModel, Field, create_model

from tests.released.facts import broken, inputs_of, lost, outputs_of


class Row(BaseModel):
    id: int


class StricterRow(Row):
    name: str


RELEASED = {
    "limit": (int, Field(50, ge=1, le=100)),
    "since": (str | float | None, None),
    "mode": (Literal["a", "b"], "a"),
    "text": (str, ""),
    "rows": (list[Row], []),
    "user": (str, ...),
}


def facts(**changes):
    fields = {name: field for name, field in (RELEASED | changes).items() if field}
    return inputs_of(create_model("Input", **fields).model_json_schema(), "op")


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"text": None}, "op.text is gone"),
        ({"text": None, "words": (str, "")}, "op.text is gone"),
        ({"since": (str | None, None)}, "op.since: types was"),
        ({"mode": (Literal["a", "c"], "a")}, "op.mode: choices was"),
        ({"text": (Literal["", "x"], "")}, "op.text: choices was None"),
        ({"text": (str, Field("", max_length=9))}, "op.text: maxLength was None"),
        ({"limit": (int, Field(50, ge=2, le=100))}, "op.limit: minimum was 1"),
        ({"limit": (int, Field(50, ge=1, le=99))}, "op.limit: maximum was 100"),
        ({"limit": (int, Field(20, ge=1, le=100))}, "op.limit: default was 50"),
        ({"text": (str, ...)}, "op.text: required was None"),
        ({"reason": (str, ...)}, "op.reason is new and required"),
        ({"rows": (list[StricterRow], [])}, "op.rows[].name is new and required"),
    ],
)
def test_a_narrowed_input_fails(changes, fault):
    assert any(one.startswith(fault) for one in broken(facts(), facts(**changes)))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"preview": (bool, False)},
        {"extra": (list[StricterRow], [])},
        {"limit": (float, 50)},
        {"mode": (Literal["a", "b", "c"], "a")},
        {"mode": (str, "a")},
        {"user": (str, "")},
    ],
)
def test_a_widened_input_passes(changes):
    assert broken(facts(), facts(**changes)) == []


@pytest.mark.parametrize(
    ("now", "faults"),
    [
        ({"items": [{"id": 1.5, "next": "x", "new": 1}]}, []),
        ({"items": [{"key": 1, "next": None}]}, ["op.items[].id is gone"]),
        (
            {"items": [{"id": "1", "next": None}]},
            ["op.items[].id: gives was ['number'] and is now ['string']"],
        ),
        ({"items": []}, ["op.items[] is gone", "op.items[].id is gone", "op.items[].next is gone"]),
    ],
)
def test_a_result_may_only_gain_keys(now, faults):
    then = outputs_of([("op", {"items": [{"id": 1, "next": None}]})])
    assert broken(then, outputs_of([("op", now)])) == faults


def test_a_changed_exit_code_or_a_lost_label_fails():
    then = {"check": {"exits": 1}, "up": {"labels": ["name", "type"]}}
    assert len(broken(then, {"check": {"exits": 0}, "up": {"labels": ["name"]}})) == 2


def test_stored_data_may_only_grow():
    then = {"items": [{"text": "a"}, {"text": "b"}]}
    assert lost(then, {"items": [{"text": "a", "new": 1}, {"text": "b"}, {"text": "c"}]}) == []
    assert lost(then, {"items": [{"text": "a"}, {"text": "B"}]}) == [".items[1].text: 'b' is now 'B'"]
    assert lost(then, {"items": [{"text": "a"}]})
