import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onebot_hub.init import template
from tests.onebot_hub.settings.editing import drafted, saved

TEMPLATE = template("admin-secret", "upstream-secret", "bot-secret")
KOISHI = {"name": "koishi", "type": "ws-dial", "url": "ws://127.0.0.1:5140/onebot"}
SANDBOX = '[[upstream]]\ntype = "sandbox"\n'
PROVIDER = '[providers.a]\nbase_url = "http://127.0.0.1:1"\n'

HEADERS = """\
# 顶部
preset = "relay"

[[downstream]]  # first
name = "one"
# between keys
type = "ws-dial"
url = 'ws://127.0.0.1:1/a'
filter = '''
"x"
'''

# the account
[[upstream]]
type = "sandbox"

[[downstream]]
name = "two"
type = "ws-dial"
url = "ws://127.0.0.1:2/a"

[providers.a]
base_url = "http://127.0.0.1:1"
[providers.a.prices."v1.5"]
input = 1
output = 2
[providers.a.extra_body.thinking]
type = "enabled"

[[agent.groups]]
id = 20001
[agent.groups.quota]
tokens_per_day = 5

[[agent.groups]]
id = 20002

[agent]
model = "a/m"
quota_line = \"\"\"
[not.a.header]
\"\"\"
names = [
  "甲", # a name
  # on its own
  "乙",
]
# the end"""
INLINE = """\
# 顶部
upstream = [{ type = "sandbox" }]
downstream = [
  { name = "one", type = "ws-dial", url = "ws://127.0.0.1:1/a" },
  # the second
  { name = "two", type = "ws-dial", url = "ws://127.0.0.1:2/a" },
]
agent.model = "a/m"
providers.a.base_url = "http://127.0.0.1:1"
agent.groups = [20001, { id = 20002, mode = "active" }]
limits = { connections = 4 }
providers.a.retries = 1
agent.privates = "all"
"""
EDITS = {
    "preset": ["solo", None],
    "broadcast": ["false"],
    "limits.connections": ["8", None],
    "limits.outbox_mib": ["1.5"],
    "commands.superusers": ["10001，10002"],
    "downstream.0": [None],
    "downstream.0.enabled": ["false"],
    "downstream.1.allow": ["read, send", "[]"],
    "downstream.1": [None],
    "downstream.2": [KOISHI],
    "downstream.3": [KOISHI | {"name": "四"}],
    "upstream.0.windows.group_s": ["300"],
    "providers.a.retries": ["3", None],
    "providers.a.prices.m": [{"input": "1", "output": "2.5"}],
    "providers.a.extra_body.thinking": ['{ type = "disabled" }', None],
    "providers.a.headers.X-Key": ["k"],
    "providers.新 的": [{"base_url": "http://127.0.0.1:2"}],
    "agent.names": ["乙, 丙", None],
    "agent.mode": ["observer"],
    "agent.quota_line": ['a "b" \\ \x1b\n# c', None],
    "agent.groups.0": [None],
    "agent.groups.1.quota.tokens_per_day": ["9"],
    "agent.groups.1": [None],
    "agent.groups.2": [{"id": "20003"}, {"id": "20003", "mode": "active"}],
    "agent.privates.1": [{"id": "30001"}],
    "agent.permissions.mine": ["send_like"],
    "knowledge.spaces.faq": [{}, {"chats": "all"}],
    "tts.voices.v.speed": ["2"],
}


def remarks(text):
    return [line.strip() for line in text.splitlines() if line.lstrip().startswith("#")]


@st.composite
def edits(draw):
    chosen = {}
    for key in draw(st.lists(st.sampled_from(list(EDITS)), min_size=1, max_size=6, unique=True)):
        if not any(key.startswith(f"{other}.") for other in chosen):
            chosen[key] = draw(st.sampled_from(EDITS[key]))
    return chosen


@settings(max_examples=120)
@given(st.sampled_from([HEADERS, INLINE]), edits())
def test_however_a_file_is_laid_out_it_comes_to_mean_the_draft_and_keeps_its_comments(text, edits):
    after = saved(text, edits)  # which raises unless the text loads to the draft's config
    lost = {"# on its own"} if edits.get("agent.names", "") is None else set()
    assert remarks(after) == [remark for remark in remarks(text) if remark not in lost]


def test_a_changed_value_changes_nothing_else():
    wanted = TEMPLATE.replace('preset = "relay" ', 'preset = "solo" ').replace(
        "= []     #", "= [10001]     #"
    )
    assert saved(TEMPLATE, {"preset": "solo", "commands.superusers": "１０００１"}) == wanted


def test_new_keys_and_tables_leave_each_comment_with_its_table():
    after = saved(TEMPLATE, {"broadcast": "false", "downstream.0.enabled": "false", "downstream.1": KOISHI})
    assert "| fabric\nbroadcast = false\n\n# For the inspector" in after
    assert 'token = "bot-secret"\nenabled = false\n# catch_up_s' in after
    assert '只许它做这些\n\n[[downstream]]\nname = "koishi"\n' in after
    assert '5140/onebot"\n\n# Commands in QQ' in after


def test_removing_a_table_keeps_the_comment_on_the_next():
    after = saved(TEMPLATE, {"downstream.0": None})
    assert "nonebot" not in after and "QQ 里的管理命令\n[commands]" in after


def test_the_items_of_a_list_keep_their_comments():
    assert '"甲", # a name\n' in saved(HEADERS, {"agent.names": "甲, 丙"})


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_file_from_notepad_stays_one(mark):
    edits = {"downstream.2": KOISHI, "agent.names": "甲, 乙, 丙", "preset": "solo"}
    windows = saved(mark + HEADERS.replace("\n", "\r\n"), edits)
    assert windows == mark + saved(HEADERS, edits).replace("\n", "\r\n")


def test_mixed_line_endings_stay_as_they_are():
    text = '# a\r\n# b\n[[upstream]]\r\ntype = "sandbox"\r\n'
    assert saved(text, {"upstream.0.name": "qq"}) == text + 'name = "qq"\r\n'


@settings(max_examples=60)
@given(st.text(min_size=1).filter(lambda text: "${" not in text))
def test_typed_text_stays_text(text):
    assert tomllib.loads(saved(SANDBOX, {"agent.quota_line": text}))["agent"] == {"quota_line": text}


def test_a_chat_is_written_short_until_it_has_keys_of_its_own():
    text = SANDBOX + PROVIDER + '[agent]\nmodel = "a/m"\ngroups = [20001]  # ours\n'
    after = saved(text, {"agent.groups.0.mode": "active", "agent.groups.1": {"id": "20002"}})
    assert 'groups = [{id = 20001, mode = "active"}, 20002]  # ours' in after


def test_an_edit_that_is_taken_back_is_no_change():
    draft = drafted(SANDBOX, {"limits.connections": "3", "limits": {"connections": None}})
    assert draft.changes() == []
