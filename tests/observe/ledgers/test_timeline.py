import json

from observe.ledgers.timeline import LONGEST_TEXT
from storage.secrets import SECRETS
from tests.observe.recording import Recording
from tests.rig import group_message, notice


def written(recording):
    recording.indexed()
    ledger = recording.folder.timeline
    return [json.loads(line) for day in ledger.days() for _, line in ledger.lines(day)]


def test_a_secret_is_masked_before_the_text_is_cut(tmp_path):
    SECRETS.add(["sk-0123456789"])
    with Recording(tmp_path) as recording:
        recording.hear("x" * (LONGEST_TEXT - 12) + "sk-0123456789")
        assert written(recording)[0]["text"].endswith("x***")


def test_a_line_says_whom_it_names_and_what_was_typed(tmp_path):
    with Recording(tmp_path) as recording:
        recording.hear("just text")
        message = "[CQ:at,qq=30002,name=小红][CQ:at,qq=10000][CQ:at,qq=all]看[CQ:image]"
        recording.hear(group_message("") | {"message": message})
        recording.hear(
            notice("group_decrease", sub_type="kick", group_id=1, user_id=30001, operator_id=30003)
        )
        recording.say("[CQ:at,qq=30004] hi")
        lines = written(recording)
    assert [line.get("people") for line in lines] == [None, ["30002"], ["30003"], ["30004"]]
    assert [line.get("typed") for line in lines] == [None, "看", "", None]


def test_an_actions_duration_ignores_a_step_of_the_clock(tmp_path):
    with Recording(tmp_path) as recording:
        action = recording.say("hi")
        recording.now += 3600
        recording.end(action)
        assert written(recording)[-1]["took_ms"] == 30
