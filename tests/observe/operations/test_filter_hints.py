import pytest

from hub.operations import OPERATOR, OperationError
from observe.operations.filters import filter_rows
from tests.onebot_hub.settings import editing

ROWS = [
    {"name": "qq", "account": "10000", "state": "connected"},
    {"name": "Dice-api", "bot": "dice", "account": "10000", "state": "listening"},
]


@pytest.mark.parametrize(
    ("source", "chosen"),
    [("link:qq", 0), ("bot:dice", 1), ("dice", 1), ("re:api$", 1), ("account:10000 status:connected", 0)],
)
def test_in_status_a_filter_and_its_negation_share_the_rows(source, chosen):
    assert filter_rows(ROWS, source) == [ROWS[chosen]]
    assert filter_rows(ROWS, f"-({source})") == [ROWS[1 - chosen]]


async def test_every_query_refuses_a_filter_that_cannot_be_meant(rig):
    await rig.start()
    views = ("timeline", "turns", "raw", "capture", "media", "stats", "export")
    for name, source, hint in [
        *((view, "20001", "Write group:20001") for view in views),
        ("status", "group:999", "status takes account:"),
        ("status", "-group:999", "status takes account:"),
        ("status", "10000", "Write account:10000"),
        ("status", "status:conected", "Did you mean status:connected"),
        ("timeline", "status:connected", "status:connected is not known"),
    ]:
        with pytest.raises(OperationError, match=hint) as raised:
            await rig.hub.operations.call(name, OPERATOR, {"filter": source})
        assert raised.value.status == 400


async def test_a_save_is_refused_only_for_a_filter_that_it_adds_or_changes(rig):
    rig.bot("first")
    rig.bot("second", filter="20001")
    await editing.start(rig)
    added = {
        "name": "new",
        "type": "ws-dial",
        "url": "ws://127.0.0.1:1/",
        "enabled": False,
        "filter": "20001",
    }
    text = rig.path.read_bytes()
    for edits, key in [
        ({"downstream.0.filter": "kind:mesage"}, "downstream[1].filter"),
        ({"downstream.0": None, "downstream.1.filter": "-20003"}, "downstream[1].filter"),
        ({"downstream.2": added}, "downstream[3].filter"),
    ]:
        with pytest.raises(OperationError, match=r"(mean|Write) -?(kind|group):") as raised:
            await editing.ask(rig, "settings_save", edits)
        assert str(raised.value).startswith(key) and rig.path.read_bytes() == text
        assert len((await editing.ask(rig, "settings", edits))["problems"]) == 1
    await editing.ask(rig, "settings_save", {"downstream.0": None, "downstream.1.name": "renamed"})
    assert [(link.name, link.filter) for link in rig.hub.config.downstream] == [("renamed", "20001")]
    await editing.ask(rig, "settings_save", {"downstream.0.filter": "group:20001"})
    assert rig.hub.config.downstream[0].filter == "group:20001"
